package timeline_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

type builder = timelinetest.Builder

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), timeline.File)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readyCluster starts a record at the current revision.
func readyCluster() *builder {
	b := timelinetest.Ready()
	b.Revision = timeline.Revision
	return b
}

func stateOf(b *builder) *timeline.State { return b.Replay(b.Now, nil) }

// act records an action, and returns its time.
func act(b *builder, verb timeline.Verb, subject string, uids ...string) time.Duration {
	b.Add(timeline.Event{Action: &timeline.Action{Verb: verb, Subject: subject, UIDs: uids}})
	return b.Now
}
