package yamlfile

import (
	"fmt"
	"strings"
)

// Malformed rewords an error of the YAML parser as one line. It looks in data, if given, for a common cause.
func Malformed(file string, data []byte, err error) error {
	complaint := strings.TrimPrefix(err.Error(), "yaml: ")
	complaint = strings.Join(strings.Fields(complaint), " ")
	if lacksLine(complaint) {
		complaint = "line 1: " + complaint
	}
	return fmt.Errorf("%s: malformed YAML: %s%s", file, complaint, pasteHint(data, complaint))
}

// lacksLine holds for a syntax error in the first line. The parser counts from 0 there, and leaves a 0 out.
func lacksLine(complaint string) bool {
	for _, start := range []string{"found ", "did not find ", "mapping values "} {
		if strings.HasPrefix(complaint, start) {
			return true
		}
	}
	return false
}

// pasteHint points to the first thing that an editor or a web page adds, and that the parser's words do not name.
func pasteHint(data []byte, complaint string) string {
	// A script in a block of text may rightly have tabs.
	mayBeTab := strings.Contains(complaint, "cannot start any token") || strings.Contains(complaint, " tab ")
	n := 0
	for line := range strings.Lines(string(data)) {
		n++
		switch {
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("; line %d is a Markdown fence", n)
		case mayBeTab && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, and YAML takes only spaces", n)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", n)
		}
	}
	return ""
}
