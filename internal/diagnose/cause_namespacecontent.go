package diagnose

import corev1 "k8s.io/api/core/v1"

// namespaceContent is a namespace that waits for nothing in sight, and whose conditions say why it stays.
func namespaceContent() cause {
	return cause{
		reason:    "NamespaceContent",
		appliesTo: situation.isNextToGo,
		detect:    detectNamespaceContent,
		isDue:     afterStep,
	}
}

func detectNamespaceContent(a *analysis, o *object) []finding {
	if o.Kind != "Namespace" {
		return nil
	}
	var findings []finding
	for _, condition := range o.Conditions {
		// A namespace's conditions are true when something is wrong.
		if condition.Status != "True" {
			continue
		}
		found := finding{object: o, message: condition.Message}
		if condition.Type == string(corev1.NamespaceDeletionDiscoveryFailure) {
			list := a.kubectl.command("get", "apiservices")
			found.steps = []step{look("Find the API service that is not available.", list...)}
		}
		findings = append(findings, found)
	}
	return findings
}
