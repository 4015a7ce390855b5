package diagnose

import "github.com/capsize-e2e/capsize/internal/timeline"

// remediationBlocked is a Machine that has failed its health check, and that nothing replaces.
func remediationBlocked() cause {
	return cause{reason: "RemediationBlocked", appliesTo: situation.isLiving, detect: detectBlockedRemediation}
}

func detectBlockedRemediation(a *analysis, o *object) []finding {
	cluster := a.livingCluster(o)
	if !o.Is("Machine") || !isFalse(o, healthCheckSucceeded) || cluster == nil || cluster.Paused {
		return nil
	}
	var findings []finding
	for _, conditionType := range []string{"OwnerRemediated", "ExternallyRemediated"} {
		condition := o.Condition(conditionType)
		if condition.Status == "False" && a.isRemediationOverdue(o, condition) {
			message := "it has failed its health check, and is not replaced: " + condition.String()
			findings = append(findings, blame(o, message, a.replaceMachine(o)...)...)
		}
	}
	if len(findings) > 0 || o.Condition("OwnerRemediated").Type != "" {
		return findings
	}
	for _, check := range a.inCluster[clusterKey(o)] {
		if !check.Is("MachineHealthCheck") || !isFalse(check, "RemediationAllowed") {
			continue
		}
		mend := advice("Mend what the unhealthy Machines have in common, or raise the limit of "+check.String()+".",
			"with a higher limit they are all destroyed and replaced at once.")
		message := "it allows no remediation: " + check.Condition("RemediationAllowed").Message
		findings = append(findings, finding{object: check, parent: o, message: message, steps: []step{mend}})
	}
	return findings
}

// isRemediationOverdue leaves time for a turn behind other Machines, and for a remediation from outside.
func (a *analysis) isRemediationOverdue(o *object, condition timeline.Condition) bool {
	mayTakeLong := condition.Reason == "RemediationDeferred" ||
		(condition.Type == "ExternallyRemediated" && condition.Reason == "WaitingForRemediation")
	if mayTakeLong {
		return a.isOverdue(o.Transitions[condition.Type], cloudStep)
	}
	return a.isOverdue(o.Transitions[condition.Type], controllerStep)
}
