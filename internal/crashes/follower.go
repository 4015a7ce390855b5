package crashes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A follower reads one container's log, each time from where it stopped.
type follower struct {
	reader
	log *Log
	// The API takes only whole seconds, so a place in the log is a second and a count of the lines in it.
	second time.Time
	lines  int
	// lostUntil is when the log begins, if it was rotated between two reads.
	lostUntil time.Time
}

func (r reader) follow() *follower {
	return &follower{reader: r, log: NewLog(r.pod.manager, r.redact)}
}

// readMore reads to the end of the container's current log, or of its previous one.
func (f *follower) readMore(ctx context.Context, previous bool) error {
	options := corev1.PodLogOptions{Container: managerStatus(f.pod.Pod).Name, Previous: previous, Timestamps: true}
	if f.lines > 0 {
		options.SinceTime = new(metav1.NewTime(f.second))
	}
	stream, err := f.clientset.CoreV1().Pods(f.pod.Namespace).GetLogs(f.pod.Name, &options).Stream(ctx)
	if err != nil {
		return fmt.Errorf("reading the log of %s: %w", f.pod.Name, err)
	}
	defer stream.Close()
	if err := f.addNewLines(bufio.NewReader(stream)); err != nil {
		return fmt.Errorf("reading the log of %s: %w", f.pod.Name, err)
	}
	return nil
}

func (f *follower) addNewLines(stream *bufio.Reader) error {
	known := f.lines
	for {
		line, readErr := stream.ReadString('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if line == "" {
			return nil
		}
		stamp, text, _ := strings.Cut(line, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			// The kubelet puts its own failures, such as a log that is gone, in the place of a line.
			return fmt.Errorf("%w: the kubelet says: %s", ErrUnseen, oneLine(f.redact(line)))
		}
		if !strings.HasSuffix(line, "\n") {
			return nil // It is still being written.
		}

		second := at.Truncate(time.Second)
		if known > 0 && second.Equal(f.second) {
			known--
			continue
		}
		if known > 0 {
			known = 0
			f.lostUntil = at
		}
		if second.After(f.second) {
			f.second = second
			f.lines = 0
		}
		if second.Equal(f.second) {
			f.lines++
		}
		f.log.Add(at, text)
	}
}
