package process

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEndingTheContextKillsGrandchildrenToo(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := reader.SetReadDeadline(time.Now().Add(20 * time.Second)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := Command(ctx, "sh", "-c", "sleep 60 & echo started; wait")
	cmd.Stdout = writer
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = writer.Close()
	if _, err := bufio.NewReader(reader).ReadString('\n'); err != nil {
		t.Fatal(err)
	}

	cancel()
	if err := cmd.Wait(); err == nil {
		t.Error("the command was not killed")
	}
	// The pipe ends only once every process that holds it has gone.
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the grandchild still runs: %v", err)
	}
}

func TestAFailureHasTheCommandAndItsErrorOutput(t *testing.T) {
	_, err := Output(Command(t.Context(), "sh", "-c", "echo why >&2; exit 3"))
	const want = "sh -c echo why >&2; exit 3: exit status 3\nwhy"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestTailFileReturnsTheLastLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	for _, lines := range []int{0, 3, 10_000} {
		if err := os.WriteFile(path, []byte(strings.Repeat("line\n", lines)+"last\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		want := strings.Repeat("line\n", min(lines, tailLines-1)) + "last"
		if got := TailFile(path); got != want {
			t.Errorf("after %d lines, got %q", lines, got)
		}
	}
}
