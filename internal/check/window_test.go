package check_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestAWindowOfAnUnknownInvariantIsNotHeldAgainstTheProvider(t *testing.T) {
	r := newRun()
	r.Expect(timeline.Window{Invariant: "from-a-later-release"}, true, r.look)
	r.tearDown()
	trial{want: "inconclusive", says: "from-a-later-release could not be judged"}.expectOf(t, check.Judge(r.End()))
}
