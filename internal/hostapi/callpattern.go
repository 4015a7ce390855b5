package hostapi

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// AnyCall is the pattern that every call fits.
const AnyCall CallPattern = "*"

var readOperation = regexp.MustCompile(`(?i)^(describe|get|list|query)`)

// A CallPattern is "METHOD PATH", with * for any method or for one segment of the path. A third word names the
// operation, for an API that has many at one path.
type CallPattern string

// Validate returns the mistake in a pattern.
func (p CallPattern) Validate() error {
	if p == AnyCall {
		return nil
	}
	words := strings.Fields(string(p))
	if len(words) < 2 || len(words) > 3 || !strings.HasPrefix(words[1], "/") {
		return fmt.Errorf(`%q is not a call; want one such as "POST /v2/servers" or "DELETE /v2/servers/*"`, p)
	}
	if err := yamlfile.OneOf("method", words[0], "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "*"); err != nil {
		return err
	}
	if strings.ContainsAny(words[1], `?{}[]\`) {
		return fmt.Errorf("the path %q must have no query, and * in place of an ID", words[1])
	}
	if strings.Contains(words[1], "**") {
		return fmt.Errorf("the path %q has **; write one * for each segment", words[1])
	}
	return nil
}

// Fits reports whether a call fits a valid pattern.
func (p CallPattern) Fits(method, urlPath, operation string) bool {
	words := strings.Fields(string(p))
	if len(words) < 2 {
		return p == AnyCall
	}
	if words[0] != "*" && words[0] != method {
		return false
	}
	if len(words) > 2 && words[2] != operation {
		return false
	}
	fits, _ := path.Match(path.Clean(words[1]), path.Clean(urlPath)) // Validate leaves nothing that could be malformed.
	return fits
}

// IsRead reports whether the calls that fit change nothing in the cloud.
func (p CallPattern) IsRead() bool {
	words := strings.Fields(string(p))
	if len(words) > 2 {
		return readOperation.MatchString(words[2])
	}
	return len(words) == 2 && (words[0] == "GET" || words[0] == "HEAD")
}
