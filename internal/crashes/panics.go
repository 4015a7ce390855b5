package crashes

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A source is the code that logged a panic.
type source int

const (
	noPanic source = iota
	// observed is apimachinery's handler, which controller-runtime calls for reconcilers and webhooks.
	observed
	// served is the recovery of net/http.
	served
	// printed is the form in which the Go runtime ends a process.
	printed
)

const (
	// message is what comes before an entry's own words in klog, zap, JSON and the log package.
	// It keeps out an entry that only quotes a panic.
	message = `(?:^|^[^"]*(?:\] "?|\t|:\d\d(?:\.\d+)? |\.go:\d+: )|"(?:msg|message)": ?"|\bmsg=")`
	// fieldValue is a quoted string, or the first line of one of klog's blocks.
	fieldValue = `"?[=:] ?(?:("(?:[^"\\]|\\.)*")|<\n\t(.*))`

	// abortedHandler is http.ErrAbortHandler, with which a sound handler drops its connection.
	abortedHandler = "net/http: abort Handler"
	longestSummary = 300
)

var (
	observedLine = regexp.MustCompile(message + `Observed a panic(?:["\t]|$|(?: in reconciler)?: (.*))`)
	servedLine   = regexp.MustCompile(message + `http2?: panic serving \S+ (.*)`)
	printedLine  = regexp.MustCompile(`^(?:panic|fatal error|SIG[A-Z]+): (.*)`)
	panicField   = regexp.MustCompile(`[\s"]panic` + fieldValue)

	goroutineLine = regexp.MustCompile(`goroutine \d+ .*\[.*\]:$`)
	locationLine  = regexp.MustCompile(`^\s+(\S+\.(?:go|s)):\d+`)
	callLine      = regexp.MustCompile(`^\s*(\S+)\([^()]*\)$`)
	recoveredMark = regexp.MustCompile(` \[recovered(?:, repanicked)?\]$`)
	address       = regexp.MustCompile(`0x[0-9a-f]{6,}`)
	quotedStart   = regexp.MustCompile(`^(?:[^"\\]|\\.)*`)

	escapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "", `\"`, `"`)
)

// sourceOf tells from its first line whether an entry may report a panic.
func sourceOf(line string) source {
	switch {
	case printedLine.MatchString(line):
		return printed
	case !strings.Contains(line, "panic"), isIndented(line):
		return noPanic
	case observedLine.MatchString(line):
		return observed
	case servedLine.MatchString(line):
		return served
	}
	return noPanic
}

func isIndented(line string) bool {
	return strings.HasPrefix(line, "\t") || strings.HasPrefix(line, " ")
}

// A report is what an entry says of a panic.
type report struct {
	summary string
	// fatal means that the process ends with it.
	fatal bool
}

// parse reads a whole entry. It returns false if that reports no panic after all.
func parse(from source, entry string) (report, bool) {
	value := valueOf(from, entry)
	lines := strings.Split(escapes.Replace(entry), "\n")
	functions := functionsOf(lines)
	if from == printed && len(functions) == 0 {
		return report{}, false
	}
	// A program that recovers may print the same words, with a stack that it took itself.
	fatal := from == printed && !slices.Contains(functions, "runtime/debug.Stack")
	if !fatal && strings.Contains(value, abortedHandler) {
		return report{}, false
	}

	kind := "panic"
	if from == printed {
		kind, _, _ = strings.Cut(entry, ":")
	}
	summary := kind + ": " + oneLine(recoveredMark.ReplaceAllString(value, ""))
	place := culprit(functions)
	if place != "" {
		summary += ", in " + place
	}
	return report{summary: summary, fatal: fatal}, true
}

// valueOf returns what was passed to panic.
func valueOf(from source, entry string) string {
	first, _, _ := strings.Cut(entry, "\n")
	pattern := printedLine
	switch from {
	case observed:
		pattern = observedLine
	case served:
		pattern = servedLine
	}
	match := pattern.FindStringSubmatchIndex(first)
	if match != nil && match[2] >= 0 {
		value := first[match[2]:match[3]]
		inQuotes := strings.Contains(first[:match[2]], `"`)
		if inQuotes {
			value = escapes.Replace(quotedStart.FindString(value))
		}
		value, _, _ = strings.Cut(value, "\t{") // zap's fields follow its message.
		return value
	}

	field := panicField.FindStringSubmatch(entry)
	if field == nil {
		return "its value was not logged"
	}
	if field[1] == "" {
		return field[2]
	}
	value, err := strconv.Unquote(field[1])
	if err != nil {
		return field[1]
	}
	return value
}

// oneLine makes a text short, and the same in every process.
func oneLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	line = address.ReplaceAllString(strings.TrimSpace(line), "0x...")
	if len(line) > longestSummary {
		return strings.ToValidUTF8(line[:longestSummary], "") + "..."
	}
	return line
}

// functionsOf returns the stack of the first goroutine, innermost first.
func functionsOf(lines []string) []string {
	start := slices.IndexFunc(lines, goroutineLine.MatchString)
	if start < 0 {
		return nil
	}
	var functions []string
	for i := start + 1; i+1 < len(lines) && !goroutineLine.MatchString(lines[i]); i++ {
		call := callLine.FindStringSubmatch(lines[i])
		if call != nil && locationLine.MatchString(lines[i+1]) {
			functions = append(functions, call[1])
		}
	}
	return functions
}

// culprit names the function that panicked. All above the outermost call of panic is the recovery's.
func culprit(functions []string) string {
	below := functions
	for i, function := range functions {
		if function == "panic" {
			below = functions[i+1:]
		}
	}
	for _, function := range below {
		if !inRuntime(function) {
			return path.Base(function)
		}
	}
	return ""
}

func inRuntime(function string) bool {
	return strings.HasPrefix(function, "runtime.") ||
		strings.HasPrefix(function, "runtime/") ||
		strings.HasPrefix(function, "internal/")
}
