// Package crashes finds managers' crashes: the panics in their logs, and the exits that no fault caused.
package crashes

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// ErrUnseen means that some or all of what the managers did is out of sight, and that asking again will not help.
var ErrUnseen = errors.New("the managers' crashes cannot be seen")

const (
	// keptBytes is how much of a log a crash carries.
	keptBytes = 8 << 10
	// More than that is read, so that a long stack reaches its culprit and a credential is redacted whole.
	entryLines = 400
	tailLines  = 200
	// echoWindow is how long after its first entry the same panic may be logged again.
	echoWindow = 5 * time.Second
)

// entryStart is the header of klog, JSON, zap, slog or the log package.
var entryStart = regexp.MustCompile(`^(?:[IWEF]\d{4} |\{|\d{4}[-/]\d\d|\d\.\d+e\+09|time=)`)

// A Manager says whose log is read.
type Manager struct {
	Name, Component string
	// Instance tells it from every other that has the same name.
	Instance string
}

// A Log finds the crashes in the output of one process, as that comes. It is safe for concurrent use.
type Log struct {
	manager Manager
	redact  func(string) string

	mu      sync.Mutex
	partial []byte
	tail    []string
	last    time.Time
	// open is the entry that more lines may still belong to, if it may report a panic.
	open   *entry
	panics []logged
	signs  signs
}

type entry struct {
	from  source
	at    time.Time
	lines []string
}

// A logged panic is a crash, with what is needed to tell the next entry from it.
type logged struct {
	timeline.Crash
	from  source
	fatal bool
}

// NewLog returns an empty log. All that it gives out has been through redact.
func NewLog(manager Manager, redact func(string) string) *Log {
	return &Log{manager: manager, redact: redact}
}

// Write takes a running process's output, and dates it by its arrival.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.partial = append(l.partial, p...)
	end := bytes.LastIndexByte(l.partial, '\n') + 1
	for line := range strings.Lines(string(l.partial[:end])) {
		l.add(now, line)
	}
	l.partial = slices.Delete(l.partial, 0, end)
	return len(p), nil
}

// Add takes a line whose time is known.
func (l *Log) Add(at time.Time, line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(at, line)
}

func (l *Log) add(at time.Time, line string) {
	line = strings.TrimRight(line, "\r\n")
	l.last = at
	l.tail = append(l.tail[max(0, len(l.tail)-tailLines):], line)
	from := sourceOf(line)
	l.signs.note(line, from)

	if l.open != nil && startsEntry(line, from) {
		l.panics = l.withOpen(l.panics)
		l.open = nil
	}
	if from != noPanic {
		l.open = &entry{from: from, at: at}
	}
	if l.open != nil && len(l.open.lines) < entryLines {
		l.open.lines = append(l.open.lines, line)
	}
}

func startsEntry(line string, from source) bool {
	return from != noPanic || entryStart.MatchString(line)
}

// withOpen adds the open entry to the panics before it, unless it only repeats one of them.
func (l *Log) withOpen(panics []logged) []logged {
	if l.open == nil {
		return panics
	}
	text := l.redact(strings.Join(l.open.lines, "\n"))
	current, ok := parse(l.open.from, text)
	if !ok {
		return panics
	}

	// Panics that were logged at one instant are told apart by their order.
	order := 0
	for i := range slices.Backward(panics) {
		earlier := &panics[i]
		if l.open.at.Sub(earlier.Time) >= echoWindow {
			break
		}
		if current.fatal && repeats(current, *earlier) {
			earlier.Summary = current.summary
			earlier.fatal = true
			// The first entry says what was being reconciled, and may have no stack.
			earlier.Log = head(earlier.Log + "\n" + text)
			return panics
		}
		if earlier.Time.Equal(l.open.at) {
			order++
		}
	}
	crash := l.crash(fmt.Sprint("panic ", l.open.at.UnixNano(), " ", order), l.open.at)
	crash.Summary = current.summary
	crash.Log = head(text)
	return append(panics, logged{Crash: crash, from: l.open.from, fatal: current.fatal})
}

// repeats holds if a report is of a panic that a handler has logged, with a stack or without, and raised again.
func repeats(current report, earlier logged) bool {
	same := current.summary == earlier.Summary || strings.HasPrefix(current.summary, earlier.Summary+", in ")
	return same && earlier.from == observed
}

func (l *Log) crash(event string, at time.Time) timeline.Crash {
	sum := sha256.Sum256([]byte(l.manager.Instance + " " + event))
	return timeline.Crash{
		ID:        fmt.Sprintf("%s-%x", l.manager.Name, sum[:8]),
		Manager:   l.manager.Name,
		Component: l.manager.Component,
		Time:      at,
	}
}

// Panics lists those that have been logged so far.
func (l *Log) Panics() []timeline.Crash {
	l.mu.Lock()
	defer l.mu.Unlock()
	return crashesOf(l.withOpen(slices.Clone(l.panics)))
}

func crashesOf(panics []logged) []timeline.Crash {
	var all []timeline.Crash
	for _, p := range panics {
		all = append(all, p.Crash)
	}
	return all
}

// head shortens an entry by whole lines. The first, which names the object, is kept however long it is.
func head(entry string) string {
	if len(entry) <= keptBytes {
		return entry
	}
	end := strings.LastIndexByte(entry[:keptBytes], '\n')
	if end < 0 {
		first, _, _ := strings.Cut(entry, "\n")
		return first
	}
	return entry[:end]
}

// Since returns the crashes from a time on, oldest first.
func Since(all []timeline.Crash, since time.Time) []timeline.Crash {
	var recent []timeline.Crash
	for _, crash := range all {
		if !crash.Time.Before(since) {
			recent = append(recent, crash)
		}
	}
	slices.SortFunc(recent, func(a, b timeline.Crash) int {
		return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.ID, b.ID))
	})
	return recent
}
