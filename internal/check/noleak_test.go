package check_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
)

func TestAnInventoryThatForgetsAndRemembersProvesNothing(t *testing.T) {
	vm := chaos.Resource{Kind: "VM", ID: "17"}
	judgeAll(t, map[string]trial{
		"listed again after the scan": {want: "inconclusive", says: "dropped VM 17", play: func(r *run) {
			r.List(vm)
			r.tearDown()
			r.List(vm)
			r.List()
		}},
		"listed again, and allowed to stay": {want: "pass", play: func(r *run) {
			r.Policy.AllowedLeftovers = []policy.Allowance{{Kind: "VM", Reason: "a warm pool"}}
			r.List(vm)
			r.tearDown()
			r.List(vm)
		}},
		"listed again before the teardown": {want: "pass", play: func(r *run) {
			r.List(vm)
			r.List()
			r.List(vm)
			r.tearDown()
		}},
	})
}
