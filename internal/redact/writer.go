package redact

import (
	"bytes"
	"io"
	"slices"
)

// A Writer redacts a log, in whole lines.
type Writer struct {
	redactor *Redactor
	out      io.Writer
	pending  []byte
}

// Writer returns a writer to out. The caller must Flush it.
func (r *Redactor) Writer(out io.Writer) *Writer { return &Writer{redactor: r, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	end := bytes.LastIndexByte(w.pending, '\n') + 1
	_, err := io.WriteString(w.out, w.redactor.Text(string(w.pending[:end])))
	w.pending = slices.Delete(w.pending, 0, end)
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
