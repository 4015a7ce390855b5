package redact

import (
	"bytes"
	"io"
)

// A Writer redacts a log, in whole lines. It remembers from one write to the next that a private key has begun.
type Writer struct {
	redactor *Redactor
	out      io.Writer
	keys     keyFilter
	// pending is the start of a line.
	pending []byte
}

// Writer returns a writer to out. The caller must Flush it.
func (r *Redactor) Writer(out io.Writer) *Writer { return &Writer{redactor: r, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end == 0 {
		w.pending = append(w.pending, p...)
		return len(p), nil
	}
	lines := string(w.pending) + string(p[:end])
	w.pending = bytes.Clone(p[end:])
	redacted := w.keys.hide(w.redactor.hideValues(lines))
	_, err := io.WriteString(w.out, redacted)
	return len(p), err
}

// Flush writes a last line that has no end.
func (w *Writer) Flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	_, err := w.Write([]byte("\n"))
	return err
}
