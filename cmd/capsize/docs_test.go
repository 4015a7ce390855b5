package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/spf13/pflag"
)

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	reference, err := os.ReadFile("../../docs/running.md")
	if err != nil {
		t.Fatal(err)
	}
	expect := func(word string) {
		if !bytes.Contains(reference, []byte("`"+word)) {
			t.Errorf("docs/running.md lacks %s", word)
		}
	}
	for _, cmd := range newRoot().Commands() {
		if !cmd.Hidden {
			expect(cmd.Name())
		}
		if cmd.Name() != "explain" { // Its flags are kubectl's.
			cmd.Flags().VisitAll(func(f *pflag.Flag) { expect("--" + f.Name) })
		}
	}
}
