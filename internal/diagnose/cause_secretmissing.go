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
		appliesTo:      func(s situation) bool { return s.isLiving() || s.needsOnlyItsController() },
		detect:         detectMissingSecrets,
		isDue:          isSecretOverdue,
		beyondDeletion: true,
	}
}

// isSecretOverdue leaves a control plane the time to write a kubeconfig, and a provider to copy its credentials.
func isSecretOverdue(a *analysis, o *object) bool { return o.Deleting || afterStep(a, o) }

func detectMissingSecrets(a *analysis, o *object) []finding {
	var needed []string
	state := "was last reported missing"
	// Without a listing of Secrets, only an error can show that one is missing.
	if slices.Contains(a.Listed, "Secret.") {
		needed = a.referredSecrets(o)
		state = "is not in its namespace"
	}
	reported := currentError(o) + " " + abnormalCondition(o).Message + " " + currentEvent(o)
	// Owners repeat what their parts say.
	isOwnReport := o.Deleting || a.isNext(o)
	if match := secretNotFound.FindStringSubmatch(reported); match != nil && isOwnReport {
		needed = append(needed, match[1])
	}

	var findings []finding
	for _, name := range needed {
		if a.resolve(o, timeline.Ref{Kind: "Secret", Name: name}) != nil {
			continue
		}
		findings = append(findings, blame(o, "the Secret "+name+", which it needs, "+state, restoreSecret(o, name))...)
	}
	return findings
}

// clusterSecrets returns the names of those that hold a cluster's authorities and keys.
func clusterSecrets(o *object) []string {
	return []string{o.Cluster + "-ca", o.Cluster + "-etcd", o.Cluster + "-sa", o.Cluster + "-proxy"}
}

func restoreSecret(o *object, name string) step {
	if slices.Contains(clusterSecrets(o), name) {
		return advice("Restore the Secret "+name+" from a backup, or from a control plane machine's pki folder.",
			"it must hold the same keys as before. With new ones, no new machine can join the cluster or its etcd.")
	}
	return advice("Create the Secret "+name+" again, with what it held.", resuming(o))
}

// referredSecrets includes, for an infrastructure machine, the credentials of its infrastructure cluster.
func (g *graph) referredSecrets(o *object) []string {
	if !o.Deleting {
		return g.secretsToLiveOn(o)
	}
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

// secretsToLiveOn has a reference only of an object that waits, since a provider may keep such Secrets elsewhere.
func (g *graph) secretsToLiveOn(o *object) []string {
	cluster := g.livingCluster(o)
	if cluster == nil || g.signOfMove(cluster) != "" {
		return nil
	}
	var names []string
	if g.isNext(o) {
		names = slices.Clone(o.Secrets)
	}
	switch {
	case o.Is("Machine") && o.DataSecret != "" && !o.Provisioned:
		names = append(names, o.DataSecret)
	case o == cluster && isInitialized(cluster):
		names = append(names, cluster.Name+"-kubeconfig")
	case o.Kind == "KubeadmControlPlane" && isInitialized(cluster):
		names = append(names, clusterSecrets(o)...)
	}
	return names
}
