//go:build e2e && linux

package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func expectRoot(t *testing.T, d *diagnosis.Diagnosis, kind, reason, text string) {
	t.Helper()
	if d == nil {
		t.Fatal("there is no diagnosis")
	}
	isWanted := func(c diagnosis.Cause) bool { return c.Reason == reason && strings.Contains(c.Message, text) }
	for _, root := range d.Roots() {
		if root.Kind != kind || !slices.ContainsFunc(root.Causes, isWanted) {
			t.Errorf("want no root cause but %s %s with %q, got:\n%s", kind, reason, text, d)
			return
		}
	}
	if len(d.Roots()) == 0 {
		t.Errorf("there is no root cause:\n%s", d)
	}
}

// hang keeps the first tree. Other violations, such as of order, have trees of their own.
func hang(d *diagnosis.Diagnosis) *diagnosis.Diagnosis {
	return &diagnosis.Diagnosis{Trees: d.Trees[:1]}
}

func lastTree(d *diagnosis.Diagnosis) *diagnosis.Diagnosis {
	return &diagnosis.Diagnosis{Trees: d.Trees[len(d.Trees)-1:]}
}

// An operator has capsize and kubectl, and a cluster to use them on.
type operator struct {
	shell
	kubeconfig string
}

func newOperator(t *testing.T, kubeconfig string) operator {
	store, err := assets.NewStore("", func(string) {})
	check(t, err)
	kubectl, err := store.Path(t.Context(), assets.Kubernetes("kubectl"))
	check(t, err)
	env := []string{
		"KUBECONFIG=" + kubeconfig,
		"KUBECACHEDIR=" + t.TempDir(),
		"PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH"),
	}
	return operator{shell: shell{T: t, dir: t.TempDir(), env: env}, kubeconfig: kubeconfig}
}

func (o operator) explain(args ...string) *diagnosis.Diagnosis {
	o.Helper()
	command := append([]string{binary(o.T), "explain", "-o", "json"}, args...)
	var d diagnosis.Diagnosis
	check(o.T, json.Unmarshal([]byte(o.run(command...)), &d))
	return &d
}

// follow runs the printed commands, with or without the last resorts, and sees the namespace's clusters go.
func (o operator) follow(d *diagnosis.Diagnosis, namespace string, lastResort bool) {
	o.Helper()
	for _, step := range d.WayOut {
		if step.Command != "" && (lastResort || !step.LastResort) {
			o.run("sh", "-c", step.Command)
		}
	}
	eventually(o.T, 2*time.Minute, func() error {
		if left := o.run("kubectl", "-n", namespace, "get", "clusters", "-o", "name"); left != "" {
			return fmt.Errorf("the way out left %s:\n%s", left, d)
		}
		return nil
	})
}

func namespaceOf(t *testing.T, r *invocation, result framework.Result) string {
	record, err := timeline.ReadFile(filepath.Join(r.dir, "_artifacts", result.Folder, timeline.File))
	check(t, err)
	return record.Namespace
}
