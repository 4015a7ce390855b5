package released_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// printFlags is laid over the suite as one more file, since Ginkgo's help leaves the defaults out.
const printFlags = `package e2e_test

import (
	"flag"
	"fmt"
	"testing"
)

func TestPrintFlags(*testing.T) {
	flag.VisitAll(func(f *flag.Flag) {
		kind, _ := flag.UnquoteUsage(&flag.Flag{Value: f.Value})
		fmt.Printf("-%s %s (default %q)\n", f.Name, kind, f.DefValue)
	})
}
`

func TestTheSuiteKeepsItsFlags(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, overlay := filepath.Join(dir, "flags.go"), filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(source, []byte(printFlags), 0o600))
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {"e2e/print_flags_test.go": source}})
	must(t, err)
	must(t, os.WriteFile(overlay, replacements, 0o600))

	var today []string
	out := runGo(t, "test", "-tags=e2e", "-vet=off", "-overlay="+overlay, "-v", "-run=^TestPrintFlags$", "./e2e")
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, "-e2e.") {
			today = append(today, strings.Join(strings.Fields(line), " "))
		}
	}
	compareWithEachRelease(t, "suite-flags.txt", today)
}
