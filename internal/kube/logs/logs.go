// Package logs reads controllers' logs, in klog's text form and in JSON.
package logs

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// A Line is one entry, which may span several.
type Line struct {
	// At is zero if the entry has no time that can be read.
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

var (
	klogHeader = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d\.\d+)`)
	kindField  = regexp.MustCompile(`controllerKind"?[=:] ?"(\w+)"`)
	errorField = regexp.MustCompile(`(?s)\berr(?:or)?"?[=:] ?("(?:[^"\\]|\\.)*")|\berr=<(.*?)\n >`)
)

// Read returns the entries that mention a namespace or, given none, those that are errors.
// A line may start with the time that the kubelet gave it.
func Read(log io.Reader, namespace string, now time.Time) []Line {
	var entries []Line
	reader := bufio.NewReader(log)
	for {
		text, err := reader.ReadString('\n')
		line := stamp(strings.TrimRight(text, "\r\n"), now)
		continues := len(entries) > 0 && (strings.HasPrefix(line.Text, "\t") || strings.HasPrefix(line.Text, " >"))
		if continues {
			entries[len(entries)-1].Text += "\n" + line.Text
		} else if entries = dropUnwanted(entries, namespace); line.Text != "" {
			entries = append(entries, line)
		}
		if err != nil {
			return dropUnwanted(entries, namespace)
		}
	}
}

// dropUnwanted judges the last entry, now that it is whole.
func dropUnwanted(entries []Line, namespace string) []Line {
	if len(entries) == 0 {
		return entries
	}
	if last := entries[len(entries)-1]; strings.Contains(last.Text, cmp.Or(namespace, "Reconciler error")) {
		return entries
	}
	return entries[:len(entries)-1]
}

func stamp(text string, now time.Time) Line {
	first, rest, _ := strings.Cut(text, " ")
	if at, err := time.Parse(time.RFC3339Nano, first); err == nil {
		return Line{At: at, Text: rest}
	}
	line := Line{Text: text}
	if match := klogHeader.FindStringSubmatch(text); match != nil {
		// klog writes local time, and no year.
		if line.At, _ = time.ParseInLocation("2006 0102 15:04:05.999999", fmt.Sprint(now.Year(), " ", match[1]), now.Location()); line.At.After(now.Add(24 * time.Hour)) {
			line.At = line.At.AddDate(-1, 0, 0)
		}
	}
	return line
}

// Failure returns the object that a reconcile failed for, as kube.Describe names it, and the error.
func (l Line) Failure() (object, cause string, ok bool) {
	if !strings.Contains(l.Text, "Reconciler error") {
		return "", "", false
	}
	kind, failure := kindField.FindStringSubmatch(l.Text), errorField.FindStringSubmatch(l.Text)
	if kind == nil || failure == nil {
		return "", "", false
	}
	if cause = failure[2]; failure[1] != "" && json.Unmarshal([]byte(failure[1]), &cause) != nil {
		cause = strings.Trim(failure[1], `"`)
	}
	var ref struct{ Namespace, Name string }
	if _, after, found := strings.Cut(l.Text, " "+kind[1]+`="`); found {
		key, _, _ := strings.Cut(after, `"`)
		ref.Namespace, ref.Name, _ = strings.Cut(key, "/")
	} else if _, after, found := strings.Cut(l.Text, `"`+kind[1]+`":`); found {
		_ = json.NewDecoder(strings.NewReader(after)).Decode(&ref) // With no name it is about no object.
	}
	return kube.Describe(kind[1], ref.Namespace, ref.Name), strings.TrimSpace(cause), ref.Name != ""
}
