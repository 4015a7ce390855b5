package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

var webhookCallFailed = regexp.MustCompile(`failed calling webhook "([^"]+)"`)

// webhookDown is a webhook that must approve a step of the deletion, and does not answer.
func webhookDown() cause {
	return cause{reason: "WebhookDown", appliesTo: situation.isDeleting, detect: detectDownWebhooks}
}

func detectDownWebhooks(a *analysis, o *object) []finding {
	var logged string
	if match := webhookCallFailed.FindStringSubmatch(o.Error); match != nil {
		logged = match[1]
	}

	var findings []finding
	for _, needed := range a.neededApprovals(o) {
		webhook := needed.webhook
		if webhook.Down == "" && webhook.Name != logged {
			continue
		}
		message := fmt.Sprintf("the webhook %s must approve %s, and does not answer: %s",
			webhook.Name, needed.change, cmp.Or(webhook.Down, "see the logged error"))
		restore := advice("Bring the webhook "+webhook.Name+" back.", goesOn)
		steps := a.toFinish(o, restore, a.bypassWebhook(webhook))
		findings = append(findings, blame(o, message, steps...)...)
	}
	for _, ref := range []timeline.Ref{o.Infrastructure, o.ControlPlane} {
		if why := a.Unlisted[qualified(ref)]; strings.Contains(why, "webhook") {
			findings = append(findings, blame(o, "no "+ref.Kind+" can be read: "+why)...)
		}
	}
	if len(findings) == 0 && logged != "" && !a.AdmissionsSeen {
		return blame(o, "the webhook "+logged+" does not answer")
	}
	return findings
}

// An approval is a webhook's say in a change that a deletion needs.
type approval struct {
	webhook timeline.Admission
	change  string
}

// neededApprovals looks at the update that removes a finalizer, and at the deletes that come before it.
func (g *graph) neededApprovals(o *object) []approval {
	var needed []approval
	for _, webhook := range o.Admissions {
		if webhook.Update && len(o.Finalizers) > 0 {
			needed = append(needed, approval{webhook: webhook, change: "the removal of its finalizer"})
		}
	}
	for _, dependent := range g.undeleted(o) {
		for _, webhook := range dependent.Admissions {
			if webhook.Delete && len(dependent.Finalizers) > 0 {
				needed = append(needed, approval{webhook: webhook, change: "the deletion of " + dependent.String()})
			}
		}
	}
	return needed
}

func (a *analysis) bypassWebhook(webhook timeline.Admission) step {
	path := fmt.Sprint("/webhooks/", webhook.Index)
	patch := jsonList(
		testOperation(path+"/name", webhook.Name),
		fmt.Sprintf(`{"op":"replace","path":"%s/failurePolicy","value":"Ignore"}`, path),
	)
	return step{
		danger:  risky,
		action:  "Let requests pass while " + webhook.Name + " is down.",
		risk:    "all that it should check or default goes through unchecked, until you set Fail again.",
		command: a.kubectl.command("patch", webhook.Resource+"/"+webhook.Owner, "--type=json", "-p", patch),
	}
}
