package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/faults"
)

func TestAnInventoryThatIsNotClearlyAListFails(t *testing.T) {
	for script, want := range map[string]string{
		`echo '[{"kind": "VM", "id": "1", "cluster": "c"}]'`: "",
		`echo '[]'`:            "",
		`true`:                 "must print one JSON list",
		`echo null`:            "must print one JSON list",
		`echo '[] []'`:         "must print one JSON list",
		`echo '[]'; exit 4`:    "exit status 4",
		`echo '[{"id": "1"}]'`: "no kind or id",
		`echo '[{"kind": "VM", "id": "1", "clustr": "c"}]'`: `unknown field "clustr"`,
	} {
		_, err := command.Command{Command: []string{"sh", "-c", script}}.Inventory(t.TempDir())(t.Context())
		if want == "" && err != nil {
			t.Errorf("%s: %v", script, err)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
	_, err := command.Command{Command: []string{"sleep", "600"}, Timeout: "10ms"}.Inventory(t.TempDir())(t.Context())
	if err == nil || !strings.Contains(err.Error(), "ran for over 10ms") {
		t.Errorf("got %v", err)
	}
}

type named struct{ faults.Access }

func (named) Exports() map[string]string { return map[string]string{"CLOUD": "the-helper"} }

func (named) Clusters() []types.NamespacedName { return []types.NamespacedName{{Name: "c"}} }

func TestNamesStayArguments(t *testing.T) {
	const hostile = "a b; $(touch x) {cluster}"
	dir := t.TempDir()
	touch := command.Command{Command: []string{"touch", "{node}", "{cluster}"}}
	fault := faults.FromCommand(touch, "hang-kubelet", dir).New(map[string]string{"node": hostile})
	if err := fault.Inject(t.Context(), named{}); err != nil {
		t.Fatal(err)
	}
	files, _ := os.ReadDir(dir)
	if _, err := os.Stat(filepath.Join(dir, hostile)); err != nil || len(files) != 2 {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestAnExportWinsOverTheUsersOwnVariable(t *testing.T) {
	t.Setenv("CLOUD", "the-real-one")
	check := command.Command{Command: []string{"sh", "-c", `test "$CLOUD" = the-helper`}}
	if err := faults.FromCommand(check, "hang-kubelet", t.TempDir()).New(nil).Inject(t.Context(), named{}); err != nil {
		t.Error(err)
	}
}

func TestAnInventoryThatPrintsTooMuchIsStopped(t *testing.T) {
	// The program would go on to sleep, so only its size can have ended it.
	script := "head -c 40000000 /dev/zero; sleep 600"
	verbose := command.Command{Command: []string{"sh", "-c", script}, Timeout: "20s"}
	_, err := verbose.Inventory(t.TempDir())(t.Context())
	if err == nil || !strings.Contains(err.Error(), "over the limit of 16 MiB") {
		t.Errorf("got %v", err)
	}
}
