package suite

import (
	"fmt"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
)

// Shard returns every Nth case from the Ith on, given "I/N" with I from 1 to N.
func Shard(cases []framework.Case, text string) ([]framework.Case, error) {
	own, err := shard.Parse(text)
	if err != nil {
		return nil, err
	}
	var share []framework.Case
	for i, c := range cases {
		if own.Has(i) {
			share = append(share, c)
		}
	}
	if len(share) == 0 {
		return nil, fmt.Errorf("the shard %s is empty: only %d scenarios are selected", own, len(cases))
	}
	return share, nil
}
