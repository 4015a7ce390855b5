package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The chart's geometry, in its own pixels.
const (
	labelWidth = 330
	plotWidth  = 700
	laneHeight = 20
	axisHeight = 26
	// mostLanes is reached only if a controller makes objects without end.
	mostLanes = 200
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
	c := &chart{length: chartLength(t)}
	c.addTicks()
	c.addActions(t)
	c.addWindows(t, result)
	c.addOutages(result)
	c.addObjects(t, result)
	c.Height = axisHeight + len(c.Lanes)*laneHeight + 6
	return c
}

func chartLength(t *timeline.Timeline) time.Duration {
	length := max(t.Duration(), time.Second)
	// A bound that was easily met is shown too, if it is not far off.
	for _, e := range t.Events {
		if e.Window != nil && e.Window.Deadline() <= 2*t.Duration() {
			length = max(length, e.Window.Deadline())
		}
	}
	return length
}

// x returns the position of a time, to a tenth of a pixel.
func (c *chart) x(at time.Duration) float64 {
	at = min(max(at, 0), c.length)
	tenths := math.Round(10 * plotWidth * at.Seconds() / c.length.Seconds())
	return labelWidth + tenths/10
}

func (c *chart) span(class, title string, from, to time.Duration) span {
	const narrowest = 2
	width := max(c.x(to)-c.x(from), narrowest)
	return span{Class: class, Title: title, X: c.x(from), Width: math.Round(10*width) / 10}
}

func (c *chart) addLane(l lane) {
	const longest, tail = 48, 12
	l.Y = axisHeight + len(c.Lanes)*laneHeight
	l.Title = cmp.Or(l.Title, l.Label)
	if label := []rune(oneLine(l.Label)); len(label) > longest {
		l.Label = string(label[:longest-tail-1]) + "…" + string(label[len(label)-tail:])
	}
	c.Lanes = append(c.Lanes, l)
}

func (c *chart) addTicks() {
	const mostSteps = 12
	// The step goes 1 s, 2 s, 5 s, 10 s and so on.
	growthInHalves := []time.Duration{4, 5, 4}
	step := time.Second
	for i := 0; c.length/step > mostSteps; i++ {
		step = step * growthInHalves[i%len(growthInHalves)] / 2
	}
	for n := range c.length/step + 1 {
		at := n * step
		c.Ticks = append(c.Ticks, mark{X: c.x(at), Text: fmt.Sprintf("%.0fs", at.Seconds())})
	}
}

func (c *chart) addActions(t *timeline.Timeline) {
	// unlifted maps faults to their lanes that have no lift yet.
	unlifted := map[string][]int{}
	for _, e := range t.Events {
		if e.Action == nil {
			continue
		}
		subject := e.Action.Subject
		x := c.x(e.At)
		switch e.Action.Verb {
		case timeline.Deleted:
			c.addLane(lane{Label: "delete " + subject, Marks: []mark{{Class: "delete", Text: "▼", X: x}}})
		case timeline.Injected:
			unlifted[subject] = append(unlifted[subject], len(c.Lanes))
			c.addLane(lane{Label: "fault " + subject, Marks: []mark{{Class: "fault", Text: "◆", X: x}}})
			c.Rules = append(c.Rules, mark{Class: "fault", X: x})
		case timeline.Lifted:
			for _, i := range unlifted[subject] {
				c.Lanes[i].Marks = append(c.Lanes[i].Marks, mark{Class: "lift", Text: "◇", X: x})
			}
			delete(unlifted, subject)
		}
	}
}

// addWindows pairs the measured windows with the result's measurements, which are in the same order.
func (c *chart) addWindows(t *timeline.Timeline, result framework.Result) {
	var windows []*timeline.Window
	for _, e := range t.Events {
		if e.Window != nil && check.Measured(*e.Window) {
			windows = append(windows, e.Window)
		}
	}
	for i := range min(len(windows), len(result.Measurements)) {
		window := windows[i]
		measurement := result.Measurements[i]
		deadline := window.Deadline()

		end := mark{Class: "missed", Text: "✗", X: c.x(deadline)}
		if measurement.Met {
			end = mark{Class: "met", Text: "✓", X: c.x(window.From + duration(measurement.Seconds))}
		}
		label := measured(measurement)
		c.addLane(lane{Label: label, Spans: []span{c.span("window", label, window.From, deadline)}, Marks: []mark{end}})

		// One line is for the bound that the run is about, and one for each that was missed.
		needsLine := i == 0 || !measurement.Met
		if needsLine && deadline <= c.length {
			c.Rules = append(c.Rules, mark{Class: "bound", X: c.x(deadline)})
		}
	}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func (c *chart) addOutages(result framework.Result) {
	for _, outage := range result.Outages {
		title := fmt.Sprintf("endpoint down for %.1fs", outage.Seconds)
		band := c.span("outage", title, duration(outage.AtSeconds), duration(outage.AtSeconds+outage.Seconds))
		c.Outages = append(c.Outages, band)
		c.addLane(lane{Label: title, Title: outage.Address, Spans: []span{band}})
	}
}

func (c *chart) addObjects(t *timeline.Timeline, result framework.Result) {
	goneAt := map[string]time.Duration{}
	final := t.Replay(t.Duration(), func(e timeline.Event, _ *timeline.State) {
		if e.Object != nil && e.Object.Gone {
			goneAt[e.Object.UID] = e.At
		}
	})
	blockers := rootCauses(result)
	for _, o := range final.Objects {
		l := lane{Label: o.Kind + " " + o.Name, Title: o.String(), Blocker: blockers[o.String()]}
		if !l.Blocker && (len(c.Lanes) >= mostLanes || !deservesLane(&o.Object, t.Namespace)) {
			continue
		}
		end := cmp.Or(goneAt[o.UID], t.Duration())
		if o.Leaving() {
			deleting := fmt.Sprintf("deleting for %.1fs", (end - o.LeavingSince).Seconds())
			l.Spans = []span{
				c.span("alive", "exists", o.Appeared, o.LeavingSince),
				c.span("deleting", deleting, o.LeavingSince, end),
			}
		} else {
			l.Spans = []span{c.span("alive", "exists", o.Appeared, t.Duration())}
		}
		if !o.Gone {
			l.Marks = []mark{{Class: "remains", Text: "▶", X: c.x(end) + 6}}
		}
		c.addLane(l)
	}
}

// rootCauses returns the set of objects that a result's diagnosis blames.
func rootCauses(result framework.Result) map[string]bool {
	if result.Diagnosis == nil {
		return nil
	}
	blamed := map[string]bool{}
	for _, root := range result.Diagnosis.Roots() {
		blamed[root.Object] = true
	}
	return blamed
}

func deservesLane(o *timeline.Object, namespace string) bool {
	// Secrets and templates have no life of their own to show.
	if o.Kind == "Secret" || strings.HasSuffix(o.Kind, "Template") {
		return false
	}
	return o.Namespace == namespace || o.Kind == "Namespace"
}
