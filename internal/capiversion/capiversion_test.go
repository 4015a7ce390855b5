package capiversion

import (
	"fmt"
	"strings"
	"testing"
)

func TestAReleaseIsReadAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"v1.11.5":                 "v1.11.5",
		" 1.10.0":                 "v1.10.0",
		"v1.15.0-rc.1":            "v1.15.0-rc.1",
		"v1.11":                   "write all three numbers",
		"latest":                  "write all three numbers",
		"v1.11.5\nreplace a => b": "write all three numbers",
		"v1.9.5":                  "builds v1.10 and later",
		"v2.11.0":                 "builds v1.10 and later",
	} {
		release, err := Parse(text)
		if release != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %q, %v", text, release, err)
		}
	}
}
