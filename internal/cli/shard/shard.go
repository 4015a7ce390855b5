// Package shard reads the flag that gives one machine its share of the work.
package shard

import "fmt"

// A Shard is share Index of Count, from 1.
type Shard struct{ Index, Count int }

// Parse reads "I/N".
func Parse(text string) (Shard, error) {
	var s Shard
	_, err := fmt.Sscanf(text, "%d/%d", &s.Index, &s.Count)
	// Sscanf lets signs, spaces and trailing text through.
	exact := err == nil && text == s.String()
	if !exact || s.Index < 1 || s.Index > s.Count {
		return Shard{}, fmt.Errorf("the shard %q must be I/N, with I from 1 to N", text)
	}
	return s, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Has reports whether the item with a number, from 0, is in the share.
func (s Shard) Has(number int) bool { return number%s.Count == s.Index-1 }
