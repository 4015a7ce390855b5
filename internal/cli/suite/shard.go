package suite

import (
	"fmt"

	"github.com/capsize-e2e/capsize/framework"
)

// Shard returns every Nth case from the Ith on, given "I/N" with I from 1 to N.
func Shard(cases []framework.Case, shard string) ([]framework.Case, error) {
	index, count, valid := parseShard(shard)
	if !valid {
		return nil, fmt.Errorf("the shard %q must be I/N, with I from 1 to N", shard)
	}
	var share []framework.Case
	for i, c := range cases {
		if i%count == index-1 {
			share = append(share, c)
		}
	}
	if len(share) == 0 {
		return nil, fmt.Errorf("the shard %s is empty: only %d scenarios are selected", shard, len(cases))
	}
	return share, nil
}

func parseShard(shard string) (index, count int, valid bool) {
	if _, err := fmt.Sscanf(shard, "%d/%d", &index, &count); err != nil {
		return 0, 0, false
	}
	// Sscanf lets signs, spaces and trailing text through.
	exact := shard == fmt.Sprintf("%d/%d", index, count)
	inRange := 1 <= index && index <= count
	return index, count, exact && inRange
}
