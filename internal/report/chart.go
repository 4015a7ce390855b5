package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The chart's geometry, in its own pixels.
const (
	labelWidth = 330
	plotWidth  = 700
	laneHeight = 20
	axisHeight = 26
)

// A chart is a timeline laid out for SVG. Every meaning in it has a shape or a word, not only a colour.
type chart struct {
	Height int
	Ticks  []mark
	Lanes  []lane
	// Outages and Rules run across all the lanes.
	Outages []span
	Rules   []mark

	length time.Duration
}

type lane struct {
	Y            int
	Label, Title string
	Blocker      bool
	Spans        []span
	Marks        []mark
}

type span struct {
	Class, Title string
	X, Width     float64
}

type mark struct {
	Class, Text string
	X           float64
}

func newChart(t *timeline.Timeline, result framework.Result) *chart {
	c := &chart{length: max(t.Duration(), time.Second)}
	// A bound that was easily met is shown too, if it is not far off.
	for _, e := range t.Events {
		if e.Window != nil && e.Window.Deadline() <= 2*t.Duration() {
			c.length = max(c.length, e.Window.Deadline())
		}
	}
	step := time.Second
	for i := 0; c.length/step > 12; i++ {
		step = step * []time.Duration{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10 and so on.
	}
	for n := range c.length/step + 1 {
		c.Ticks = append(c.Ticks, mark{X: c.x(n * step), Text: fmt.Sprintf("%.0fs", (n * step).Seconds())})
	}
	c.addActions(t)
	c.addWindows(t, result)
	c.addOutages(result)
	c.addObjects(t, result)
	c.Height = axisHeight + len(c.Lanes)*laneHeight + 6
	return c
}

func (c *chart) x(at time.Duration) float64 {
	return labelWidth + math.Round(10*plotWidth*min(max(at, 0), c.length).Seconds()/c.length.Seconds())/10
}

func (c *chart) span(class, title string, from, to time.Duration) span {
	return span{Class: class, Title: title, X: c.x(from), Width: math.Round(10*max(c.x(to)-c.x(from), 2)) / 10}
}

func (c *chart) add(l lane) {
	const longest = 48
	l.Y, l.Title = axisHeight+len(c.Lanes)*laneHeight, cmp.Or(l.Title, l.Label)
	if label := []rune(oneLine(l.Label)); len(label) > longest {
		l.Label = string(label[:longest-13]) + "…" + string(label[len(label)-12:])
	}
	c.Lanes = append(c.Lanes, l)
}

func (c *chart) addActions(t *timeline.Timeline) {
	// unlifted maps faults to their lanes that have no lift yet.
	unlifted := map[string][]int{}
	for _, e := range t.Events {
		switch a := e.Action; {
		case a == nil:
		case a.Verb == timeline.Deleted:
			c.add(lane{Label: "delete " + a.Subject, Marks: []mark{{Class: "delete", Text: "▼", X: c.x(e.At)}}})
		case a.Verb == timeline.Injected:
			unlifted[a.Subject] = append(unlifted[a.Subject], len(c.Lanes))
			c.add(lane{Label: "fault " + a.Subject, Marks: []mark{{Class: "fault", Text: "◆", X: c.x(e.At)}}})
			c.Rules = append(c.Rules, mark{Class: "fault", X: c.x(e.At)})
		case a.Verb == timeline.Lifted:
			for _, i := range unlifted[a.Subject] {
				c.Lanes[i].Marks = append(c.Lanes[i].Marks, mark{Class: "lift", Text: "◇", X: c.x(e.At)})
			}
			delete(unlifted, a.Subject)
		}
	}
}

func (c *chart) addWindows(t *timeline.Timeline, result framework.Result) {
	measurements := result.Measurements
	for _, e := range t.Events {
		w := e.Window
		if w == nil || !w.Measured() || len(measurements) == 0 {
			continue
		}
		m := measurements[0]
		measurements = measurements[1:]
		end := mark{Class: "met", Text: "✓", X: c.x(w.From + duration(m.Seconds))}
		if !m.Met {
			end = mark{Class: "missed", Text: "✗", X: c.x(w.Deadline())}
		}
		c.add(lane{Label: measured(m), Spans: []span{c.span("window", measured(m), w.From, w.Deadline())}, Marks: []mark{end}})
		// One line is for the bound that the run is about, and one for each that was missed.
		if first := len(measurements) == len(result.Measurements)-1; (first || !m.Met) && w.Deadline() <= c.length {
			c.Rules = append(c.Rules, mark{Class: "bound", X: c.x(w.Deadline())})
		}
	}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func (c *chart) addOutages(result framework.Result) {
	for _, o := range result.Outages {
		title := fmt.Sprintf("endpoint down for %.1fs", o.Seconds)
		band := c.span("outage", title, duration(o.AtSeconds), duration(o.AtSeconds+o.Seconds))
		c.Outages = append(c.Outages, band)
		c.add(lane{Label: title, Title: o.Address, Spans: []span{band}})
	}
}

func (c *chart) addObjects(t *timeline.Timeline, result framework.Result) {
	goneAt := map[string]time.Duration{}
	s := t.Replay(t.Duration(), func(e timeline.Event, _ *timeline.State) {
		if e.Object != nil && e.Object.Gone {
			goneAt[e.Object.UID] = e.At
		}
	})
	var blockers []string
	if result.Diagnosis != nil {
		for _, root := range result.Diagnosis.Roots() {
			blockers = append(blockers, root.Object)
		}
	}
	for _, o := range s.Objects {
		l := lane{Label: o.Kind + " " + o.Name, Title: o.String(), Blocker: slices.Contains(blockers, o.String())}
		// Secrets and templates have no life of their own to show.
		if ours := o.Namespace == t.Namespace || o.Kind == "Namespace"; !l.Blocker && (!ours || o.Kind == "Secret" || strings.HasSuffix(o.Kind, "Template")) {
			continue
		}
		end, leaving := cmp.Or(goneAt[o.UID], t.Duration()), t.Duration()
		if o.Leaving() {
			leaving = o.LeavingSince
		}
		l.Spans = []span{c.span("alive", "exists", o.Appeared, leaving)}
		if o.Leaving() {
			l.Spans = append(l.Spans, c.span("deleting", fmt.Sprintf("deleting for %.1fs", (end-leaving).Seconds()), leaving, end))
		}
		if !o.Gone {
			l.Marks = []mark{{Class: "remains", Text: "▶", X: c.x(end) + 6}}
		}
		c.add(l)
	}
}
