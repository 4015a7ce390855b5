package check

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// eventually: a step's expression is true at some moment within the bound.
func eventually() invariant {
	return invariant{
		name:   chaos.Eventually,
		step:   stepRules{hasExpression: true, validate: needsTarget, open: openNow},
		window: windowRules{satisfied: expressionShown, missed: neverTrue, measured: notOfBystander},
	}
}

func expressionShown(s *timeline.State, _ timeline.Window) bool { return s.ValueWasShown }

func neverTrue(s *timeline.State, w timeline.Window, bound time.Duration) findings {
	if !s.Value.Refuted() {
		return notJudged(w, s.Value.String())
	}
	return violated(refutation(s.Header, w, "NeverTrue", fmt.Sprintf("was not true within %s; %s", bound, s.Value)))
}

// refutation is the violation of a window's expression. what completes a sentence about that.
func refutation(run timeline.Header, w timeline.Window, reason, what string) Violation {
	target := timeline.ParseTarget(w.Of)
	kind, _, _ := strings.Cut(cmp.Or(target.Kind, string(target.Role)), ".")
	expression := strings.Join(strings.Fields(w.That), " ")
	return Violation{
		Invariant: w.Invariant,
		Object:    string(w.Of),
		Kind:      kind,
		Reason:    reason,
		Message:   "`" + expression + "` " + what,
		That:      withoutNames(expression, run),
	}
}

// withoutNames puts the variables back in place of the names that differ from run to run.
func withoutNames(expression string, run timeline.Header) string {
	expression = strings.ReplaceAll(expression, run.Namespace, "${NAMESPACE}")
	for _, cluster := range run.Clusters {
		expression = strings.ReplaceAll(expression, cluster, "${CLUSTER_NAME}")
	}
	return expression
}
