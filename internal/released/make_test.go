package released_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestMakeKeepsItsTargetsAndVariables(t *testing.T) {
	t.Parallel()
	_, err := os.Stat(filepath.Join(root, "Makefile")) // So that go test sees it change.
	must(t, err)

	var today []string
	defaults := makeDefaults(t)
	for name, value := range defaults {
		today = append(today, "variable "+name+"="+value)
	}
	today = append(today, "with BACKEND=kind, PROVIDERS="+makeDefaults(t, "BACKEND=kind")["PROVIDERS"])

	for line := range strings.Lines(runMake(t, nil, "", "help")) {
		target := strings.Fields(line)[0]
		today = append(today, "target "+target)
		plain := recipe(t, target)
		for name := range defaults {
			// 1 is no variable's default, and switches SEALED on.
			if recipe(t, target, name+"=1") != plain {
				today = append(today, "target "+target+" reads "+name)
			}
		}
	}
	compareWithEachRelease(t, "make.txt", today)
}

// makeDefaults returns the variables that the Makefile sets and a user may, which are those in capitals.
func makeDefaults(t *testing.T, env ...string) map[string]string {
	const show = "show: ; @: $(foreach v,$(.VARIABLES),$(if $(filter file,$(origin $v)),$(info $v=$($v))))\n"
	setting := regexp.MustCompile(`(?m)^([A-Z][A-Z0-9_]*)=(.*)$`)
	makesOwn := []string{"CURDIR", "MAKEFILE_LIST", "MAKEFLAGS", "SHELL"}
	defaults := map[string]string{}
	for _, match := range setting.FindAllStringSubmatch(runMake(t, env, show, "-f", "Makefile", "-f", "-", "show"), -1) {
		if !slices.Contains(makesOwn, match[1]) {
			defaults[match[1]] = match[2]
		}
	}
	return defaults
}

// recipe returns what a target would run. Even a dry run executes $(MAKE), so that is made to do nothing.
func recipe(t *testing.T, target string, env ...string) string {
	return runMake(t, env, "", "--dry-run", "--always-make", "MAKE=true", target)
}

// runMake passes on nothing of the make that may be running this test.
func runMake(t *testing.T, env []string, stdin string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), "make", append([]string{"--no-builtin-rules"}, args...)...)
	cmd.Dir = root
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	cmd.Stdin = strings.NewReader(stdin)
	return output(t, cmd)
}
