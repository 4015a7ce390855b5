package scaffold

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/internal/report"
)

const lineWidth = 100

var (
	plainWord = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	keyword   = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
)

// A page is text that is written line by line.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// paragraph wraps prose. No text from a repository can break out of it, since every line gets a prefix.
func (p *page) paragraph(firstPrefix, prefix, text string) {
	current := firstPrefix
	for i, word := range strings.Fields(report.Plain(text)) {
		switch {
		case i == 0:
			current += word
		case len(current)+1+len(word) > lineWidth:
			p.line("%s", current)
			current = prefix + word
		default:
			current += " " + word
		}
	}
	p.line("%s", current)
}

// scalar writes text as a YAML string on one line.
func scalar(text string) string {
	if plainWord.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // Go's escapes are all valid in YAML.
}

// describe counts some scenarios and names them, as shortly as the selectors of capsize run allow.
func (f forecast) describe(names []string) string {
	// hasAll reports whether every scenario under a group, or every variant of one, is among the names.
	hasAll := func(prefix string) bool {
		return !slices.ContainsFunc(without(f.all, names), func(name string) bool {
			return strings.HasPrefix(name, prefix+"/")
		})
	}
	var selectors []string
	for _, name := range names {
		group, _, _ := strings.Cut(name, "/")
		switch parent := path.Dir(name); {
		case hasAll(group):
			selectors = append(selectors, group+"/*")
		case hasAll(parent):
			selectors = append(selectors, parent)
		default:
			selectors = append(selectors, name)
		}
	}
	if len(names) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d (%s)", len(names), strings.Join(slices.Compact(selectors), ", "))
}

// unlocks is a sentence about the scenarios that an addition brings.
func (f forecast) unlocks(g gain) string {
	if len(g.scenarios) == 0 {
		return "It unlocks no scenario by itself."
	}
	return "It unlocks " + f.describe(g.scenarios) + "."
}
