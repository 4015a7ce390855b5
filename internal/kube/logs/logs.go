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

// reconcilerError is the message with which controller-runtime logs a failed reconcile.
const reconcilerError = "Reconciler error"

var (
	klogHeader = regexp.MustCompile(`^[IWEF](\d{4} \d\d:\d\d:\d\d\.\d+)`)
	kindField  = regexp.MustCompile(`controllerKind"?[=:] ?"(\w+)"`)
	errorField = regexp.MustCompile(`(?s)\berr(?:or)?"?[=:] ?("(?:[^"\\]|\\.)*")|\berr=<(.*?)\n >`)
)

// Read returns the entries that mention a namespace or, given none, those that are errors.
// A line may start with the time that the kubelet gave it.
func Read(log io.Reader, namespace string, now time.Time) []Line {
	wanted := cmp.Or(namespace, reconcilerError)
	var entries []Line
	reader := bufio.NewReader(log)
	for {
		text, err := reader.ReadString('\n')
		line := parseLine(strings.TrimRight(text, "\r\n"), now)
		if len(entries) > 0 && isContinuation(line.Text) {
			entries[len(entries)-1].Text += "\n" + line.Text
		} else {
			entries = dropLastUnless(entries, wanted)
			if line.Text != "" {
				entries = append(entries, line)
			}
		}
		if err != nil {
			return dropLastUnless(entries, wanted)
		}
	}
}

// isContinuation holds for the later lines of a value that klog writes as a block.
func isContinuation(text string) bool {
	return strings.HasPrefix(text, "\t") || strings.HasPrefix(text, " >")
}

// dropLastUnless drops the last entry, now that it is whole, unless it has the wanted text.
func dropLastUnless(entries []Line, wanted string) []Line {
	if len(entries) == 0 {
		return entries
	}
	last := len(entries) - 1
	if strings.Contains(entries[last].Text, wanted) {
		return entries
	}
	return entries[:last]
}

// parseLine dates a line by the kubelet's timestamp, which it drops, or else by klog's header.
func parseLine(text string, now time.Time) Line {
	first, rest, _ := strings.Cut(text, " ")
	if at, err := time.Parse(time.RFC3339Nano, first); err == nil {
		return Line{At: at, Text: rest}
	}
	return Line{At: klogTime(text, now), Text: text}
}

func klogTime(text string, now time.Time) time.Time {
	match := klogHeader.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}
	}
	// klog writes local time, and no year.
	withYear := fmt.Sprint(now.Year(), " ", match[1])
	at, err := time.ParseInLocation("2006 0102 15:04:05.999999", withYear, now.Location())
	if err != nil {
		return time.Time{}
	}
	tomorrow := now.Add(24 * time.Hour)
	if at.After(tomorrow) {
		return at.AddDate(-1, 0, 0)
	}
	return at
}

// Failure returns the object that a reconcile failed for, as kube.Describe names it, and the error.
func (l Line) Failure() (object, cause string, ok bool) {
	if !strings.Contains(l.Text, reconcilerError) {
		return "", "", false
	}
	kindMatch := kindField.FindStringSubmatch(l.Text)
	errorMatch := errorField.FindStringSubmatch(l.Text)
	if kindMatch == nil || errorMatch == nil {
		return "", "", false
	}
	kind := kindMatch[1]
	quoted, block := errorMatch[1], errorMatch[2]
	cause = block
	if quoted != "" {
		cause = unquote(quoted)
	}
	namespace, name := l.objectOf(kind)
	return kube.Describe(kind, namespace, name), strings.TrimSpace(cause), name != ""
}

func unquote(quoted string) string {
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return strings.Trim(quoted, `"`)
	}
	return text
}

// objectOf reads the field that is named after a kind: Kind="namespace/name" in text, and an object in JSON.
func (l Line) objectOf(kind string) (namespace, name string) {
	if _, value, found := strings.Cut(l.Text, " "+kind+`="`); found {
		key, _, _ := strings.Cut(value, `"`)
		namespace, name, _ = strings.Cut(key, "/")
		return namespace, name
	}
	_, value, found := strings.Cut(l.Text, `"`+kind+`":`)
	if !found {
		return "", ""
	}
	var ref struct{ Namespace, Name string }
	_ = json.NewDecoder(strings.NewReader(value)).Decode(&ref) // With no name it is about no object.
	return ref.Namespace, ref.Name
}
