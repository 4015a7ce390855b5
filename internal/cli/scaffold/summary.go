package scaffold

import (
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/survey"
)

// A summaryPage is what the command prints.
type summaryPage struct{ page }

func (s *summaryPage) item(text string) { s.paragraph("  - ", "    ", text) }

func summary(dir string, p *survey.Provider, f forecast) string {
	var components []string
	for _, m := range p.Managers {
		components = append(components, m.Component())
	}
	s := &summaryPage{}
	s.line("Wrote %s for %s.", filepath.Join(dir, fileName), strings.Join(components, " and "))
	s.missing(p)
	s.commands(dir, p)
	s.scenarios(f)
	return s.String()
}

func (s *summaryPage) missing(p *survey.Provider) {
	v := p.Variables
	if len(v.Missing)+len(v.Credentials)+len(p.Problems) == 0 {
		return
	}
	s.line("\nStill missing:")
	if len(v.Missing) > 0 {
		s.item("Variables, to set in the file or export: " + strings.Join(v.Missing, ", "))
	}
	if len(v.Credentials) > 0 {
		s.item("Credentials, to export; made-up ones will do with no cloud: " + strings.Join(v.Credentials, ", "))
	}
	for _, problem := range p.Problems {
		s.item(problem)
	}
}

func (s *summaryPage) commands(dir string, p *survey.Provider) {
	var commands []string
	if dir = filepath.Clean(dir); dir != "." {
		if strings.HasPrefix(dir, "-") {
			dir = "./" + dir
		}
		commands = append(commands, "cd "+shellescape.Quote(dir))
	}
	for _, m := range p.Managers {
		commands = append(commands, m.Build)
	}
	for _, t := range p.Templates {
		commands = append(commands, t.Build)
	}
	s.line("\nTo get a first verdict:")
	for _, command := range append(commands, "capsize run --provider "+fileName) {
		if command != "" {
			s.line("  %s", command)
		}
	}
}

func (s *summaryPage) scenarios(f forecast) {
	s.line("\nOf the %d built-in scenarios:", len(f.all))
	s.item("The profile runs " + f.describe(f.now) + ".")
	if len(f.withOptIns) > 0 {
		s.item("--allow-shared-faults and --allow-stranding unlock " + f.describe(f.withOptIns) + ".")
	}
	if len(f.gains) > 0 {
		s.line("\nWhat to add, each on top of those above it:")
	}
	for _, g := range f.gains {
		s.item(g.name + ": " + g.advice + " " + f.unlocks(g))
	}
	if len(f.never) > 0 {
		s.line("")
		s.paragraph("", "", "That leaves "+f.describe(f.never)+". capsize list says why each is skipped.")
	}
}
