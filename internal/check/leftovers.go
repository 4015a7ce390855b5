package check

import (
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const reasonResourceLeft = "ResourceLeft"

// Leftovers makes violations of what remains, but for users' data and what is allowed.
func Leftovers(
	leftovers []timeline.Leftover, resources []chaos.Resource, allowances []policy.Allowance,
) (violations []Violation, notes []string) {
	report := leakReport{allowances: allowances}
	for _, leftover := range leftovers {
		if len(leftover.Keys) > 0 {
			report.addEntries(leftover)
		} else {
			report.addObject(leftover)
		}
	}
	for _, r := range resources {
		report.addResource(r)
	}
	return report.violations, report.notes
}

// mayStay reports whether a resource is no leak if it outlives its cluster.
func mayStay(r chaos.Resource, allowances []policy.Allowance) bool {
	violations, _ := Leftovers(nil, []chaos.Resource{r}, allowances)
	return len(violations) == 0
}

// A leakReport has a violation for each leftover, or a note if it is allowed.
type leakReport struct {
	findings
	allowances []policy.Allowance
}

func (report *leakReport) addEntries(leftover timeline.Leftover) {
	object := describeLeftover(leftover)
	var keys []string
	for _, key := range leftover.Keys {
		if !report.noteIfAllowed(object, leftover.Kind, leftover.Name, key) {
			keys = append(keys, key)
		}
	}
	if len(keys) > 0 {
		report.add(object, leftover.Kind, "EntryLeft", object+" still has the keys "+strings.Join(keys, ", "))
	}
}

func (report *leakReport) addObject(leftover timeline.Leftover) {
	object := describeLeftover(leftover)
	if report.noteIfAllowed(object, leftover.Kind, leftover.Name, "") {
		return
	}
	message := object + " outlived its cluster"
	if len(leftover.By) > 0 {
		message += "; it was written by " + strings.Join(leftover.By, ", ")
	}
	report.add(object, leftover.Kind, "ObjectLeft", message)
}

func (report *leakReport) addResource(r chaos.Resource) {
	object := describe(r)
	if r.UserData || report.noteIfAllowed(object, r.Kind, resourceName(r), "") {
		return
	}
	report.add(object, r.Kind, reasonResourceLeft, fmt.Sprintf("%s (ID %s) is still in the inventory", object, r.ID))
}

func (report *leakReport) add(object, kind, reason, message string) {
	v := Violation{Invariant: chaos.NoLeak, Object: object, Kind: kind, Reason: reason, Message: message}
	report.violations = append(report.violations, v)
}

func (report *leakReport) noteIfAllowed(object, kind, name, key string) bool {
	for _, allowance := range report.allowances {
		if allowance.Permits(kind, name, key) {
			what := strings.TrimSpace(object + " " + key)
			report.notes = append(report.notes, fmt.Sprintf("allowed leftover %s: %s", what, allowance.Reason))
			return true
		}
	}
	return false
}

func describeLeftover(leftover timeline.Leftover) string {
	return kube.Describe(leftover.Kind, leftover.Namespace, leftover.Name)
}
