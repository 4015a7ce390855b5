package scaffold

import (
	"maps"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/survey"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
)

// A profileFile is the text of capsize.yaml. Prose starts with ##, so that it is still a comment
// after an editor has uncommented a whole block.
type profileFile struct{ page }

func (w *profileFile) comment(indent, text string) { w.paragraph(indent+"## ", indent+"## ", text) }

func profileText(p *survey.Provider, f forecast) string {
	w := &profileFile{}
	w.comment("", "Written by capsize init. Lines that start with a single # are suggestions to uncomment.")
	for _, problem := range p.Problems {
		w.comment("", "TODO: "+problem)
	}
	w.line("formatVersion: 1")
	w.line("kind: Profile")
	w.line("name: %s", scalar(p.Name))
	if p.Base == "" {
		w.line("component: %s", scalar(p.Managers[0].Component()))
	} else {
		w.comment("", "This provider makes no machines, so it runs beside one that keeps them in memory.")
		w.line("base: %s", p.Base)
	}
	w.managers(p)
	w.templates(p.Templates)
	w.variables(p.Variables)
	if stage := firstStage(p); stage != profile.Ready {
		w.comment("", "For a first verdict, run only the scenarios that need nothing to be provisioned.")
		w.line("stopsAt: %s", stage)
	}
	w.additions(p, f)
	return w.String()
}

func (w *profileFile) managers(p *survey.Provider) {
	w.line("managers:")
	for _, m := range p.Managers {
		w.command(m.Build)
		w.line("  - binary: %s", scalar(m.Binary))
		w.line("    manifests: %s", scalar(m.Manifests))
		if len(m.Alternatives) > 0 {
			w.comment("    ", "Also found, with other CRDs: "+strings.Join(m.Alternatives, ", "))
		}
		if m.Name != p.Name {
			w.line("    name: %s", scalar(m.Name))
		}
		w.line("    type: %s", m.Type)
	}
}

// command is not wrapped, so that it can be copied. The survey takes no path that could end the line.
func (w *profileFile) command(command string) {
	if command != "" {
		w.line("  ## %s", command)
	}
}

func (w *profileFile) templates(templates []survey.Template) {
	if len(templates) > 0 {
		w.line("templates:")
	}
	for _, t := range templates {
		w.command(t.Build)
		w.line("  %s: %s", scalar(t.Key), scalar(t.Path))
	}
}

func (w *profileFile) variables(v survey.Variables) {
	if len(v.Credentials) > 0 {
		w.comment("", "Export these, and keep real values out of this file: "+strings.Join(v.Credentials, ", "))
	}
	if len(v.Values)+len(v.Missing) > 0 {
		w.line("variables:")
	}
	if v.Config != "" {
		w.comment("  ", "Values are from "+v.Config)
	}
	for _, name := range slices.Sorted(maps.Keys(v.Values)) {
		w.line("  %s: %s", scalar(name), scalar(v.Values[name]))
	}
	if len(v.Missing) > 0 {
		w.comment("  ", "These have no value yet. Set them here, or export them.")
	}
	for _, name := range v.Missing {
		w.line(`  # %s: ""`, scalar(name))
	}
}

func (w *profileFile) additions(p *survey.Provider, f forecast) {
	for _, g := range f.gains {
		w.line("")
		w.comment("", g.advice+" "+f.unlocks(g))
		if g.name == "helpers" {
			w.comment("", cloudURLHint(p))
		}
		for line := range strings.Lines(g.yaml) {
			w.line("# %s", strings.TrimSuffix(line, "\n"))
		}
	}
}

func cloudURLHint(p *survey.Provider) string {
	if len(p.CloudURLs) == 0 {
		return "Export the variable that gives the manager, or a template, the cloud's URL."
	}
	return "The source names variables that may hold the cloud's URL: " + strings.Join(p.CloudURLs, ", ")
}
