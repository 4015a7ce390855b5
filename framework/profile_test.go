package framework

import "testing"

func TestOnlyAWaiverWithNoListAppliesEverywhere(t *testing.T) {
	const profile = "formatVersion: 1\nkind: Profile\nname: mine\nwaivers:\n  - invariant: no-leak\n    reason: because\n"
	for list, want := range map[string]int{
		"":                              1,
		"    scenarios: [a/b]":          1,
		"    scenarios: [a/c]":          0,
		"    scenarios: []":             0,
		"    scenarios:\n      # - a/b": 0,
		"    <<: {scenarios: null}":     0,
	} {
		provider, err := parseProfile("mine.yaml", "", []byte(profile+list), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(provider.policy.For("a/b", nil).Waivers); got != want {
			t.Errorf("%q: %d waivers apply, want %d", list, got, want)
		}
	}
}
