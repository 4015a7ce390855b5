package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// readRecord returns nil if a result has no timeline that can be read. The result then says all that there is to say.
func readRecord(dir string, result framework.Result) *timeline.Timeline {
	if result.Folder == "" {
		return nil
	}
	t, err := timeline.ReadFile(filepath.Join(dir, result.Folder, timeline.File))
	if err != nil || len(t.Events) == 0 {
		return nil
	}
	return t
}

// logLines returns those of the first snapshot that has any.
func logLines(t *timeline.Timeline) []string {
	const mostLines, longestLine = 60, 600
	if t == nil {
		return nil
	}
	for _, e := range t.Events {
		if e.Snapshot == nil || len(e.Snapshot.Log) == 0 {
			continue
		}
		var lines []string
		for _, line := range e.Snapshot.Log[max(0, len(e.Snapshot.Log)-mostLines):] {
			lines = append(lines, shorten(line, longestLine))
		}
		return lines
	}
	return nil
}

// leftovers lists what was leaked or, after a hang, all that was still there when the bound ran out.
func leftovers(t *timeline.Timeline, result framework.Result) []string {
	var names []string
	for _, v := range result.Violations {
		if v.Invariant == chaos.NoLeak {
			names = append(names, v.Message)
		}
	}
	state := stateAtFirstHang(t)
	if state == nil {
		return names
	}
	for _, o := range timeline.Present(state.Objects) {
		if o.Namespace != t.Namespace {
			continue
		}
		name := o.String()
		if len(o.Finalizers) > 0 {
			name += ", held by " + strings.Join(o.Finalizers, ", ")
		}
		names = append(names, name)
	}
	for _, r := range state.OwnResources() {
		names = append(names, fmt.Sprintf("%s %s (ID %s), in the inventory", r.Kind, r.Name, r.ID))
	}
	return names
}

// stateAtFirstHang returns nil if every deletion ended in time.
func stateAtFirstHang(t *timeline.Timeline) *timeline.State {
	for _, e := range t.Events {
		if e.Window == nil || e.Window.Invariant != chaos.Terminates {
			continue
		}
		state := t.Replay(min(e.At, e.Window.Deadline()), nil)
		if !check.Satisfied(state, *e.Window) {
			return state
		}
	}
	return nil
}
