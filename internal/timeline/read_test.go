package timeline_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestARecordPastTheLimitIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), timeline.File)
	if err := errors.Join(os.WriteFile(path, []byte(`{"formatVersion":1}`), 0o600), os.Truncate(path, 100<<20)); err != nil {
		t.Fatal(err)
	}
	if _, err := timeline.ReadFile(path); err == nil || !strings.Contains(err.Error(), "over the limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}
