package redact

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// A key that never ends is looked for in this many more lines that hold none of it.
	linesAfterBegin = 50
	// A line that only looks like a key's may be followed by the key's short last line.
	linesAfterBody = 3
	// shortestBody is the shortest run of base64 that is examined when no key has begun.
	shortestBody = 40

	keyLabel = `[A-Z0-9 +%]*PRIVATE(?: |\+|%20)KEY(?: BLOCK)?-----`
)

var (
	keyBegin = regexp.MustCompile(`-----BEGIN` + keyLabel)
	keyEnd   = regexp.MustCompile(`-----END` + keyLabel)
	// otherBegin takes only a whole marker, since the first part of one may be a key's.
	otherBegin = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]+-----`)
	// wholeKey also matches PEM as %v prints a []byte.
	wholeKey = regexp.MustCompile(`-----BEGIN` + keyLabel + `[A-Za-z0-9+/=\s]*-----END` + keyLabel +
		`|45 45 45 45 45 66 69 71 73 78[ 0-9]*`)
	// An escape is matched too, so that the n of \n is not taken for base64.
	base64Run = regexp.MustCompile(`\\+[nrt]|[A-Za-z0-9+/]+=*`)
	bareRun   = regexp.MustCompile(`^\s*[A-Za-z0-9+/=]+\s*$`)
	// nameOrPath matches what random base64 all but never does: letters alone, or the start of a path.
	nameOrPath = regexp.MustCompile(`^[A-Za-z]+$|^/[a-z]{3,}/`)
	// ordinary matches a word, a number, or a part of a time.
	ordinary = regexp.MustCompile(`^(?:[A-Z]?[a-z]{0,20}=?|[IWEF]?[0-9]{1,10}|[0-9]{1,10}[TZ][0-9]{0,2})$`)

	// encodedSigns show PEM in hex, in base64, and in the base64 of a kubeconfig.
	encodedSigns = slices.Concat([]string{"2d2d2d2d2d424547494e", "LS0tLS1CRUdJTi"},
		base64Cores("PRIVATE KEY-----"), base64Cores("LS0tLS1CRUdJTi"))
)

// A keyFilter hides private keys in a text that it may be given in pieces, each of whole lines.
// Other output can come between a key's lines, so inside a key it hides all that could be base64, and keeps the rest.
type keyFilter struct {
	// open is the number of lines for which a key is still taken to go on.
	open int
	// public is set inside other PEM, such as a certificate, whose lines look just like a key's.
	public bool
}

// canSkip holds for a text that is outside any PEM, and has no sign of a key.
func (f *keyFilter) canSkip(text string) bool {
	return f.open == 0 && !f.public && !mayHoldKey(text)
}

func (f *keyFilter) hide(text string) string {
	if f.canSkip(text) {
		return text
	}
	text = wholeKey.ReplaceAllString(text, Mark)
	lines := slices.Collect(strings.Lines(text))
	var hidden strings.Builder
	for i, line := range lines {
		// The tail of a log can start in the middle of a key's line, which only the next lines give away.
		mayBeCut := i == 0 || bareRun.MatchString(line)
		if f.open == 0 && mayBeCut && f.precedesPartOfKey(line, lines[i+1:]) {
			f.open = 1
		}
		content, ended := strings.CutSuffix(line, "\n")
		hidden.WriteString(f.hideInLine(content))
		if ended {
			hidden.WriteByte('\n')
		}
	}
	return hidden.String()
}

func (f *keyFilter) precedesPartOfKey(line string, later []string) bool {
	if f.public || strings.Contains(line, "-----BEGIN") {
		return false
	}
	// A key's short last line may come between this one and the end.
	for _, next := range later[:min(len(later), 2)] {
		if !bareRun.MatchString(next) {
			return keyEnd.MatchString(next) && !keyBegin.MatchString(next)
		}
		if isBodyLine(strings.TrimSpace(next)) {
			return true
		}
	}
	return false
}

// hideInLine splits a line at the markers of keys.
func (f *keyFilter) hideInLine(line string) string {
	if f.canSkip(line) {
		return line
	}
	var hidden strings.Builder
	pieces := keyEnd.Split(line, -1)
	for i, piece := range pieces {
		endsKey := i < len(pieces)-1
		begin := keyBegin.FindStringIndex(piece)
		switch {
		case begin != nil:
			hidden.WriteString(f.hideRuns(piece[:begin[0]]) + Mark)
			f.open = linesAfterBegin
			f.public = false
		case endsKey:
			f.open = max(f.open, 1)
			hidden.WriteString(f.hideRuns(piece) + Mark)
		default:
			hidden.WriteString(f.hideRuns(piece))
		}
		if endsKey {
			f.open = 0
		}
	}
	return hidden.String()
}

// hideRuns hides the base64 that may be a key's, in a part of a line that has no marker of a key.
func (f *keyFilter) hideRuns(text string) string {
	bare := bareRun.MatchString(text)
	public := f.public || otherBegin.MatchString(text)
	inKey := f.open > 0
	goesOn := false
	hidden := base64Run.ReplaceAllStringFunc(text, func(run string) string {
		switch {
		case run[0] == '\\':
			return run
		case isEncodedPEM(run):
			// At the end of a line it may have been wrapped.
			if strings.HasSuffix(text, run) {
				goesOn = true
			}
		case isBodyLine(run) && (inKey || !public):
			inKey = true
			goesOn = true
		case !inKey:
			return run
		case !bare && ordinary.MatchString(run):
			return run
		}
		return Mark
	})
	if goesOn {
		f.open = max(f.open, linesAfterBody)
	} else {
		f.open = max(f.open-1, 0)
	}
	afterLastEnd := text[strings.LastIndex(text, "-----END")+1:]
	staysPublic := f.public && bare
	f.public = staysPublic || otherBegin.MatchString(afterLastEnd)
	return hidden
}

// isBodyLine holds for base64 of the widths at which PEM, OpenSSH and MIME wrap it.
// The capitals tell it from a digest.
func isBodyLine(run string) bool {
	if !slices.Contains([]int{64, 70, 76}, len(run)) || strings.ToUpper(run) == run {
		return false
	}
	capitals := 0
	for _, c := range run {
		if 'A' <= c && c <= 'Z' {
			capitals++
		}
	}
	return capitals >= 10 && !nameOrPath.MatchString(run)
}

func isEncodedPEM(run string) bool {
	holds := func(sign string) bool { return strings.Contains(run, sign) }
	return len(run) >= shortestBody && slices.ContainsFunc(encodedSigns, holds)
}

// mayHoldKey spares nearly every line of a log the regular expressions.
func mayHoldKey(text string) bool {
	if strings.Contains(text, "-----") || strings.Contains(text, "45 45 45 45 45") {
		return true
	}
	run := 0
	for _, c := range []byte(text) {
		if !isBase64(c) {
			run = 0
			continue
		}
		run++
		if run >= shortestBody {
			return true
		}
	}
	return false
}

func isBase64(c byte) bool {
	isLetter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit || c == '+' || c == '/'
}
