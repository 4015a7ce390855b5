// Package redact keeps credentials out of artifacts, which end up in public buckets.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Mark stands where a credential was.
const Mark = "REDACTED"

// Shorter values would match ordinary words. One that is named as a credential gets the benefit of the doubt.
const (
	shortestCredential = 4
	shortestSecret     = 8
)

var (
	credentialName = regexp.MustCompile(`(?i)passw|secret|token|credential|(^|_)pass$|key$|b64|base64|kubeconfig_?data`)
	// A name such as SECRET_NAME says where a credential is, and is none.
	locatorName = regexp.MustCompile(`(?i)(name|namespace|file|path|dir|ref|url|ttl)$`)
	setting     = regexp.MustCompile(`([\w.-]+)"?[ \t]*[:=][ \t]*["']?([^\s"',]+)`)
)

func isCredential(name, value string) bool {
	return credentialName.MatchString(name) && !locatorName.MatchString(name) && len(value) >= shortestCredential && value != "true" && value != "false"
}

// Credentials returns the values of the variables that are named as credentials, here or in the environment.
func Credentials(variables map[string]string) []string {
	var values []string
	for name, value := range variables {
		if isCredential(name, value) {
			values = append(values, value)
		}
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); isCredential(name, value) && len(value) >= shortestSecret {
			values = append(values, value)
		}
	}
	return values
}

// SecretData returns the values in the Secrets among some objects.
func SecretData(objects ...*unstructured.Unstructured) []string {
	var values []string
	for _, o := range objects {
		if o.GetKind() != "Secret" {
			continue
		}
		data, _, _ := unstructured.NestedStringMap(o.Object, "data")
		plain, _, _ := unstructured.NestedStringMap(o.Object, "stringData")
		add := func(key, value string) {
			public := key == "format" || value == o.GetNamespace() || strings.HasPrefix(o.GetName(), value)
			if !public && len(value) >= shortestSecret || isCredential(key, value) {
				values = append(values, value)
			}
		}
		for key, value := range data {
			decoded, _ := base64.StdEncoding.DecodeString(value)
			add(key, string(decoded))
		}
		for key, value := range plain {
			add(key, value)
		}
	}
	return values
}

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
	for queue := slices.Clone(values); len(queue) > 0; queue = queue[1:] {
		if value := strings.TrimSpace(queue[0]); len(value) >= shortestCredential && !r.known[value] {
			r.known[value] = true
			r.forms, queue = append(r.forms, encodings(value)...), append(queue, parts(value)...)
		}
	}
	slices.SortFunc(r.forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.forms = slices.Compact(r.forms)
}

// parts finds the credentials inside a value that is base64, or a file of settings.
func parts(value string) (inner []string) {
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) && len(decoded) >= shortestSecret {
		inner = append(inner, string(decoded))
	}
	for _, match := range setting.FindAllStringSubmatch(value, -1) {
		if isCredential(match[1], match[2]) && len(match[2]) >= shortestSecret {
			inner = append(inner, match[2])
		}
	}
	return inner
}

func encodings(value string) []string {
	quoted := strconv.Quote(value)
	inJSON, _ := json.Marshal(value) //nolint:errchkjson // It is a string.
	forms := []string{value, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value))}
	return append(forms, base64Cores(value)...)
}

// base64Cores returns what shows of a value in the base64 of a longer text. That depends on where
// it starts, and the characters at its ends depend on its neighbours.
func base64Cores(value string) (cores []string) {
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
		core := encoded[(8*offset+5)/6 : 8*(offset+len(value))/6]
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
	if err == nil || r.Text(err.Error()) == err.Error() {
		return err
	}
	return errors.New(r.Text(err.Error()))
}
