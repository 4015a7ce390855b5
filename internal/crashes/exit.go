package crashes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An Exit is the end of a process.
type Exit struct {
	At time.Time
	// Number tells it from the other exits of the same instance.
	Number int
	// How is such as "exit status 1".
	How string
	// Killed means that a fault, or the end of the run, sent the signal that ended it.
	Killed bool
	// Excuse is used unless a panic ended the process.
	Excuse string
}

// Ended lists the crashes of a process that has exited. A panic and the exit that it caused are one.
func (l *Log) Ended(exit Exit) []timeline.Crash {
	l.mu.Lock()
	defer l.mu.Unlock()
	panics := l.withOpen(slices.Clone(l.panics))
	all := crashesOf(panics)
	for i, p := range slices.Backward(panics) {
		if p.fatal {
			all[i].Exit = exit.How
			return all
		}
	}
	if exit.Killed {
		return all
	}

	crash := l.crash(fmt.Sprint("exit ", exit.Number), exit.At)
	if l.last.After(exit.At) {
		crash.Time = l.last // A pod's status has only whole seconds.
	}
	tail := l.redact(strings.Join(l.tail, "\n"))
	crash.Exit = exit.How
	crash.Summary = cmp.Or(oneLine(lastWords(tail)), "its log is empty or gone")
	crash.Log = strings.ToValidUTF8(tail[max(0, len(tail)-keptBytes):], "")
	if !l.signs.fatal {
		crash.Excuse = exit.Excuse
	}
	return append(all, crash)
}

// lastWords returns a log from its last line on, not counting stacks and the rest of a value.
func lastWords(log string) string {
	lines := strings.Split(log, "\n")
	for i, line := range slices.Backward(lines) {
		isFrame := i+1 < len(lines) && locationLine.MatchString(lines[i+1])
		inStack := isFrame || goroutineLine.MatchString(line)
		if line != "" && !isIndented(line) && !inStack {
			return strings.Join(lines[i:], "\n")
		}
	}
	return strings.TrimSpace(log)
}
