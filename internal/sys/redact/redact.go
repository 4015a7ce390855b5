// Package redact keeps credentials out of artifacts, which end up in public buckets.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mark stands where a credential was.
const Mark = "REDACTED"

// A Redactor hides values, in the forms in which they get into messages. It is safe for concurrent use.
type Redactor struct {
	mu    sync.RWMutex
	known map[string]bool
	// forms has the longest first, so that no part of a value outlives the hiding of another.
	forms []string
}

// New returns a redactor of some values.
func New(values ...string) *Redactor {
	r := &Redactor{known: map[string]bool{}}
	r.Add(values...)
	return r
}

// Add hides more values.
func (r *Redactor) Add(values ...string) {
	if len(values) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		r.add(value)
	}
	slices.SortFunc(r.forms, longestFirst)
	r.forms = slices.Compact(r.forms)
}

func (r *Redactor) add(value string) {
	value = strings.TrimSpace(value)
	if len(value) < shortestCredential || r.known[value] {
		return
	}
	r.known[value] = true
	r.forms = append(r.forms, encodings(value)...)
	for _, nested := range nestedCredentials(value) {
		r.add(nested)
	}
}

func longestFirst(a, b string) int {
	return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(a, b))
}

// encodings returns the forms in which a value gets into messages.
func encodings(value string) []string {
	inGo := strconv.Quote(value)
	inJSON, _ := json.Marshal(value) //nolint:errchkjson // It is a string.
	forms := []string{
		value,
		withoutQuotes(inGo),
		withoutQuotes(string(inJSON)),
		url.QueryEscape(value),
		base64.StdEncoding.EncodeToString([]byte(value)),
	}
	return append(forms, base64Cores(value)...)
}

func withoutQuotes(quoted string) string { return quoted[1 : len(quoted)-1] }

// base64Cores returns what shows of a value in the base64 of a longer text. That depends on where
// it starts, and the characters at its ends depend on its neighbours.
func base64Cores(value string) []string {
	var cores []string
	for offset := range 3 {
		shifted := append(make([]byte, offset), value...)
		encoded := base64.RawStdEncoding.EncodeToString(shifted)
		// A character holds 6 bits. These are the ones whose bits all come from the value.
		start := (8*offset + 5) / 6
		end := 8 * len(shifted) / 6
		core := encoded[start:end]
		if len(core) >= shortestSecret {
			cores = append(cores, core)
		}
	}
	return cores
}

// Text returns a text without the values, and without any private key.
func (r *Redactor) Text(text string) string {
	var keys keyFilter
	return keys.hide(r.hideValues(text))
}

func (r *Redactor) hideValues(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, form := range r.forms {
		if len(form) <= len(text) {
			text = strings.ReplaceAll(text, form, Mark)
		}
	}
	return text
}

// Error is Text for an error, which stays the same error unless it held a credential.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	redacted := r.Text(err.Error())
	if redacted == err.Error() {
		return err
	}
	return errors.New(redacted)
}
