package timeline_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func hideToken(text string) string { return strings.ReplaceAll(text, "t0ken", "[hidden]") }

func machineEvent(revision int64, node string) timeline.Event {
	machine := timeline.Object{Ref: timelinetest.Core("Machine", "m"), Revision: revision, Node: node}
	return timeline.Event{Object: &machine}
}

func TestEachEventIsStampedAndSavedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		r := timeline.NewRecorder(timeline.Header{Scenario: "a/b"}, &out, hideToken)
		time.Sleep(time.Hour)
		at := r.Record(timeline.Event{Call: "PowerOn"})
		equal(t, "the time", at.Round(time.Microsecond), time.Hour)

		saved, err := timeline.ReadFile(fileWith(t, out.String()))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "the scenario", saved.Scenario, "a/b")
		equal(t, "the revision", saved.Revision, timeline.Revision)
		equal(t, "the events", saved.Events, []timeline.Event{{At: at, Call: "PowerOn"}})
	})
}

func TestAReplayStopsBeforeTheNextEventEvenIfTheClockStoodStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := timeline.NewRecorder(timeline.Header{}, io.Discard, hideToken)
		first := r.Record(machineEvent(1, "first"))
		r.Record(machineEvent(2, "second"))
		equal(t, "the Node", r.SoFar().Replay(first, nil).Objects[0].Node, "first")
	})
}

func TestAChangeOfRevisionAloneIsDropped(t *testing.T) {
	r := timeline.NewRecorder(timeline.Header{}, io.Discard, hideToken)
	r.Record(machineEvent(1, ""))
	r.Record(machineEvent(2, ""))
	r.Record(machineEvent(3, "node"))
	var revisions []int64
	for _, e := range r.SoFar().Events {
		revisions = append(revisions, e.Object.Revision)
	}
	equal(t, "the revisions", revisions, []int64{1, 3})
}

func TestCredentialsAreHiddenBeforeTheyAreSaved(t *testing.T) {
	const secret = "the t0ken"
	object := func() timeline.Object { return timeline.Object{Conditions: []timeline.Condition{{Message: secret}}} }
	observed := timeline.Observed{Object: object(), Event: secret, Error: secret, OldError: secret, ProviderID: secret}
	for name, e := range map[string]timeline.Event{
		"object":    {Object: new(object())},
		"probe":     {Probe: &timeline.Probe{Error: secret}},
		"inventory": {Inventory: &timeline.Inventory{Error: secret}},
		"problem":   {Problem: &timeline.Problem{Message: secret}},
		"watch":     {Watch: &timeline.Watch{Error: secret}},
		"crash":     {Crash: &timeline.Crash{Summary: secret, Log: secret}},
		"action":    {Action: &timeline.Action{With: map[string]string{"password": secret}}},
		"snapshot":  {Snapshot: &timeline.Snapshot{Objects: []timeline.Observed{observed}, Log: []string{secret}}},
	} {
		var out strings.Builder
		timeline.NewRecorder(timeline.Header{}, &out, hideToken).Record(e)
		if strings.Contains(out.String(), "t0ken") || !strings.Contains(out.String(), "the [hidden]") {
			t.Errorf("%s: saved %s", name, &out)
		}
	}
}

func TestEventsAfterTheEndAdvanceOnlyTheState(t *testing.T) {
	var out strings.Builder
	r := timeline.NewRecorder(timeline.Header{}, &out, hideToken)
	record, err := r.End()
	if err != nil {
		t.Fatal(err)
	}
	saved := out.String()
	r.Record(machineEvent(1, ""))
	equal(t, "the file", out.String(), saved)
	equal(t, "the number of events", len(record.Events), 1)
	equal(t, "the objects in the state", timeline.Read(r, func(s *timeline.State) int { return len(s.Objects) }), 1)
}

func TestEndReportsThatTheRecordWasNotSaved(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	record, err := timeline.NewRecorder(timeline.Header{}, writer, hideToken).End()
	if !errors.Is(err, io.ErrClosedPipe) || len(record.Events) != 1 {
		t.Errorf("got %+v, %v", record, err)
	}
}

func TestAwaitWakesAtAnEventOrWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := timeline.NewRecorder(timeline.Header{}, io.Discard, hideToken)
		late := errors.New("too late")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, late)
		defer cancel()
		time.AfterFunc(time.Second, func() { r.Record(machineEvent(1, "")) })

		equal(t, "the error", r.Await(ctx, func() bool { return len(r.SoFar().Events) > 0 }), nil)
		equal(t, "the time", r.Now().Round(time.Microsecond), time.Second)
		equal(t, "the error", r.Await(ctx, func() bool { return false }), late)
	})
}
