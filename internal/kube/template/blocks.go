package template

import (
	"regexp"
	"slices"
	"strings"
)

// reference matches ${NAME} and ${NAME:=DEFAULT}.
const reference = `\$\{\s*(\w+)\s*(?::?[=-]([^}]*))?\}`

var (
	variable = regexp.MustCompile(reference)
	// A line is its start, and then some variables, and perhaps a comment.
	endsInVariables = regexp.MustCompile(`^(.*?)((?:\$\{[^}]*\}\s*)+)(\s#.*)?$`)
	// A variable at the margin, and then a line with an indent of its own.
	precedesLine = regexp.MustCompile(`^` + reference + `(?: |- )`)
	// Nothing can be added to these on the same line: a key with no space after it, and a value that is closed.
	isClosed = regexp.MustCompile(`^[\s-]*[^\s:]+:$|["'\]}]$`)
)

// FillBlocks substitutes the variables that stand where only whole lines of YAML can, and leaves the rest.
// No placeholder fits there, so those without a value are left out. It names those that had one.
func FillBlocks(template []byte, lookup func(string) (string, bool)) (text []byte, filled []string) {
	fill := func(ref string) string {
		parts := variable.FindStringSubmatch(ref)
		name, fallback := parts[1], parts[2]
		value, set := lookup(name)
		if value == "" && fallback != "" {
			return ref
		}
		if set && !slices.Contains(filled, name) {
			filled = append(filled, name)
		}
		return strings.ReplaceAll(value, "$", "$$") // A value is not substituted in its turn.
	}
	lines := strings.Split(string(template), "\n")
	for i, line := range lines {
		from, to := blockIn(line, lines[i+1:])
		block := variable.ReplaceAllStringFunc(line[from:to], fill)
		lines[i] = line[:from] + block + line[to:]
	}
	return []byte(strings.Join(lines, "\n")), filled
}

// blockIn returns the part of a line whose variables stand for lines. It is empty for most.
func blockIn(line string, following []string) (from, to int) {
	if !strings.Contains(line, "${") {
		return 0, 0
	}
	if parts := endsInVariables.FindStringSubmatch(line); parts != nil {
		start, variables := parts[1], parts[2]
		standsAlone := strings.TrimSpace(start) == ""
		if standsAlone || isClosed.MatchString(start) || opensBlock(start, following) {
			return len(start), len(start) + len(variables)
		}
	}
	return 0, len(precedesLine.FindString(line))
}

// opensBlock holds for a key or a dash whose value goes on in the next line.
func opensBlock(start string, following []string) bool {
	isKey := strings.HasSuffix(start, ": ")
	if !isKey && !strings.HasSuffix(start, "- ") {
		return false
	}
	for _, next := range following {
		content := strings.TrimSpace(next)
		if content == "" || strings.HasPrefix(content, "#") {
			continue
		}
		if isKey {
			// A key's list may be as far in as the key itself.
			return column(next, " -") > column(start, " -")
		}
		return column(next, " ") > column(start, " ")
	}
	return false
}

// column counts the characters of a set with which a line starts.
func column(line, set string) int { return len(line) - len(strings.TrimLeft(line, set)) }
