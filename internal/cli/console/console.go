// Package console shows a run as it goes: a line that is kept up to date on a terminal, and one line for each
// result anywhere else.
package console

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// A Console is safe for concurrent use.
type Console struct {
	out   io.Writer
	style report.Style
	// width returns that of the terminal. It is nil if there is none to draw on.
	width   func() int
	started time.Time

	mu      sync.Mutex
	printed time.Time
	stopped bool
	// activity is the last that was said of the set-up.
	activity      string
	planned, done int
	troubles      int
	running       []string
}

// New returns a console that may draw on its output until Stop. A verbose one prints every step.
func New(out io.Writer, verbose bool) *Console {
	c := &Console{out: out, style: StyleOf(out, verbose), started: time.Now(), printed: time.Now()}
	if fd, isTerminal := terminalOf(out); isTerminal && !verbose {
		c.width = func() int {
			width, _, _ := term.GetSize(fd) // A terminal with no size gives 0.
			return cmp.Or(width, 80)
		}
		go c.keepDrawing()
	}
	return c
}

// StyleOf colours only a terminal, and not if NO_COLOR is set.
func StyleOf(out io.Writer, verbose bool) report.Style {
	_, isTerminal := terminalOf(out)
	return report.Style{Verbose: verbose, Color: isTerminal && os.Getenv("NO_COLOR") == ""}
}

func terminalOf(out io.Writer) (fd int, isTerminal bool) {
	file, isFile := out.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// Say prints news of the run as a whole.
func (c *Console) Say(text string) {
	// CI systems end a job that is silent for long.
	const longestSilence = 3 * time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	c.activity = text
	isHeartbeat := strings.HasPrefix(text, "still ") && !c.style.Verbose
	if isHeartbeat && (c.width != nil || time.Since(c.printed) < longestSilence) {
		return
	}
	c.print(report.Plain(text))
}

// Step is a value for framework.Options.StepProgress.
func (c *Console) Step(provider, scenario, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.style.Verbose {
		c.print(report.Plain(provider + " " + scenario + ": " + text))
	}
	// A scenario may wait long for its turn, so only its first step shows that it runs.
	if name := provider + " " + scenario; !slices.Contains(c.running, name) {
		c.running = append(c.running, name)
	}
}

// Plan says how many results there will be, the skipped ones too.
func (c *Console) Plan(results int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planned = results
}

// Finish shows a result. A terminal keeps only those that need a look.
func (c *Console) Finish(result framework.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := result.Provider + " " + result.Scenario
	c.running = slices.DeleteFunc(c.running, func(other string) bool { return other == name })
	c.done++
	isTrouble := result.Verdict == framework.Fail || result.Verdict == framework.Inconclusive
	if isTrouble {
		c.troubles++
	}
	switch {
	case c.style.Verbose:
		c.print(report.Plain(name + ": " + strings.ToUpper(string(result.Verdict))))
	case isTrouble || (c.width == nil && result.Verdict != framework.Skipped):
		c.print(c.style.Paint(result.Verdict, report.Line(result)))
	}
}

// Stop clears the line that is kept up to date, for good.
func (c *Console) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.stopped = true
}

func (c *Console) print(line string) {
	c.erase()
	fmt.Fprintf(c.out, "%4.0fs  %s\n", time.Since(c.started).Seconds(), line)
	c.printed = time.Now()
}

func (c *Console) erase() {
	if c.width != nil && !c.stopped {
		fmt.Fprint(c.out, "\r\x1b[K")
	}
}

func (c *Console) keepDrawing() {
	ticker := time.NewTicker(time.Second / 2)
	defer ticker.Stop()
	for c.draw() {
		<-ticker.C
	}
}

// draw reports false once the console has stopped.
func (c *Console) draw() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return false
	}
	status := c.activity
	if c.done > 0 || len(c.running) > 0 {
		status = fmt.Sprintf("%d of %d done, %d in trouble; running %s",
			c.done, c.planned, c.troubles, cmp.Or(strings.Join(c.running, ", "), "nothing"))
	}
	status = strings.Join(strings.Fields(report.Plain(status)), " ")
	line := []rune(fmt.Sprintf("%4.0fs  %s", time.Since(c.started).Seconds(), status))
	c.erase()
	// A line that wraps could not be erased.
	fmt.Fprint(c.out, string(line[:min(len(line), c.width()-1)]))
	return true
}
