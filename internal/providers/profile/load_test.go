package profile

import "testing"

const header = "formatVersion: 1\nkind: Profile\nname: mine\n"

func TestOnlyAWaiverWithNoListAppliesEverywhere(t *testing.T) {
	const waiver = "waivers:\n  - invariant: no-leak\n    reason: because\n"
	for list, want := range map[string]int{
		"":                              1,
		"    scenarios: [a/b]":          1,
		"    scenarios: [a/c]":          0,
		"    scenarios: []":             0,
		"    scenarios:\n      # - a/b": 0,
		"    <<: {scenarios: null}":     0,
	} {
		p, err := parse([]byte(header+waiver+list), origin{name: "mine.yaml"})
		if err != nil {
			t.Fatal(err)
		}
		if got := len(p.Policy.For("a/b", nil).Waivers); got != want {
			t.Errorf("%q: %d waivers apply, want %d", list, got, want)
		}
	}
}
