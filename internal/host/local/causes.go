package local

import "regexp"

// likelyCause says why a program did not start, going by the end of its log. It returns "" if it cannot tell.
func likelyCause(log string) string {
	causes := []struct{ pattern, cause string }{
		{
			`address already in use`,
			"another program has its port. Set `ownNetwork: true` on a manager, or name its `flags` in the profile.",
		},
		{
			`unknown (shorthand )?flag|flag provided but not defined`,
			"the binary lacks a flag that its manifests or its profile give it. Build both from the same commit.",
		},
		{
			`leader election namespace`,
			"leader election works only in a pod. Name the flag that switches it under `flags.leaderElect`.",
		},
		{
			`no matches for kind|if kind is a CRD`,
			"it needs a CRD that is not installed. Add that CRD's provider to `managers`.",
		},
		{
			`is forbidden: User`,
			"the roles in its manifests do not allow what it does. Generate them again.",
		},
		{
			`no such file or directory`,
			"it reads a file that only its pod would have. Give the path in `args`: one in a volume is then moved.",
		},
		{
			`network is unreachable|no such host|lookup \S+ on `,
			"it calls a service on the network, and there is no route out. Run a fake as one of the `helpers`.",
		},
		{
			`(?i)(env|environment|variable|token|credentials?)\b.*\b(required|not set|missing|empty|unset)`,
			"it lacks a variable. Name that under `env` in the profile.",
		},
	}
	for _, c := range causes {
		if regexp.MustCompile(c.pattern).MatchString(log) {
			return c.cause
		}
	}
	return ""
}
