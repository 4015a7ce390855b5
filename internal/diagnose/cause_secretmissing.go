package diagnose

import (
	"regexp"
	"slices"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

var secretNotFound = regexp.MustCompile(`(?i)secrets? "([^"]+)" not found`)

// secretMissing is a Secret that a reference or an error names, and that is not there.
func secretMissing() cause {
	return cause{
		reason:         "SecretMissing",
		appliesTo:      situation.needsOnlyItsController,
		detect:         detectMissingSecrets,
		beyondDeletion: true,
	}
}

func detectMissingSecrets(a *analysis, o *object) []finding {
	var needed []string
	state := "was last reported missing"
	// Without a listing of Secrets, only an error can show that one is missing.
	if slices.Contains(a.Listed, "Secret.") {
		needed = a.referredSecrets(o)
		state = "is not in its namespace"
	}
	reported := o.Error + " " + abnormalCondition(o).Message + " " + o.Event
	if match := secretNotFound.FindStringSubmatch(reported); match != nil {
		needed = append(needed, match[1])
	}

	var findings []finding
	for _, name := range needed {
		if a.resolve(o, timeline.Ref{Kind: "Secret", Name: name}) != nil {
			continue
		}
		create := advice("Create the Secret " + name + " again.")
		findings = append(findings, blame(o, "the Secret "+name+", which it needs, "+state, create)...)
	}
	return findings
}

// referredSecrets includes, for an infrastructure machine, the credentials of its infrastructure cluster.
func (g *graph) referredSecrets(o *object) []string {
	names := slices.Clone(o.Secrets)
	cluster := g.clusterOf(o)
	if cluster == nil || !g.isInfraMachine(o) {
		return names
	}
	if infraCluster := g.resolve(o, cluster.Infrastructure); infraCluster != nil {
		names = append(names, infraCluster.Secrets...)
	}
	return names
}
