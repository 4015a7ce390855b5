//go:build e2e && linux

package acceptance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
)

// A sickness is one entry of testdata/sick-clusters.yaml.
type sickness struct {
	Name, Template string
	// Instead edits the template, for a cluster that never gets healthy. The rest is done to a healthy one.
	Instead, Variables        map[string]string
	InWorkload, Script        string
	HangsKubelet, DeletesNode bool

	// Roots are all the causes, each as "KIND REASON". Says and Never are about the whole answer.
	Roots, Says, Never []string
	// AlsoAsk is the role of a Machine that must lead to the same roots.
	AlsoAsk string
	// NotInDump marks a cause that rests on logs, Secrets or CRDs.
	NotInDump bool

	// Follow picks the steps whose commands are run. ByHand does what a step without a command says.
	Follow, ByHand string
	// Replaces is the role of the Machines that may be lost. No other may.
	Replaces            string
	EndsGone, StaysSick bool
}

func upWithBothProviders(t *testing.T) *invocation {
	up := prepare(t, nil, "up", "--provider=capd-inmemory", "--provider=vsphere-sim", "--kubeconfig-out=out").start()
	up.awaitOutput("ready;")
	return up
}

func TestExplainSickClustersAndFollowTheWayOut(t *testing.T) {
	var all []sickness
	check(t, yaml.UnmarshalStrict([]byte(readFile(t, "testdata/sick-clusters.yaml")), &all))
	up := upWithBothProviders(t)
	defer up.interrupt()
	t.Run("all", func(t *testing.T) {
		for _, s := range all {
			t.Run(s.Name, func(t *testing.T) {
				t.Parallel()
				p := admit(t, up, s.Name, cmp.Or(s.Template, "capd-inmemory"), s.Instead, s.Variables)
				if s.Instead == nil {
					p.await("a healthy cluster", isHealthy)
				}
				kept := s.machinesToKeep(p)
				s.bringOn(p)
				d := s.diagnose(p)
				s.cure(p, d, kept)
			})
		}
	})
}

func (s sickness) machinesToKeep(p patient) []string {
	var kept []string
	for _, role := range []string{"control-plane", "worker"} {
		if s.Replaces != role && s.Replaces != "all" {
			kept = append(kept, p.machines(role)...)
		}
	}
	return kept
}

func (s sickness) bringOn(p patient) {
	if s.InWorkload != "" {
		objects, err := kube.Parse([]byte(strings.ReplaceAll(s.InWorkload, "NODE", p.workerNode())))
		check(p.T, err)
		for _, o := range objects {
			check(p.T, p.workload().Create(p.Context(), o))
		}
	}
	if s.HangsKubelet {
		cloud := &vspheresim.Client{Management: p.management, Dial: p.host().Dial}
		hang := vspheresim.Rule{Action: vspheresim.HangKubelet, Cluster: p.name, Machine: p.machines("worker")[0]}
		check(p.T, cloud.Apply(p.Context(), hang))
	}
	if s.DeletesNode {
		check(p.T, p.workload().Delete(p.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: p.workerNode()}}))
	}
	p.script(s.Script)
}

// diagnose takes the first answer that has as many causes as it should, so that a wrong one cannot pass unseen.
func (s sickness) diagnose(p patient) *diagnosis.Diagnosis {
	d := p.await("its causes", func(d *diagnosis.Diagnosis) bool { return len(rootsOf(d)) >= len(s.Roots) })
	p.Log("\n", d)
	dump := p.ArtifactDir()
	p.dump(dump)
	answers := map[string]*diagnosis.Diagnosis{"the Cluster": d}
	if s.AlsoAsk != "" {
		answers["a Machine"] = p.examine("machine/" + p.machines(s.AlsoAsk)[0])
	}
	if !s.NotInDump {
		answers["a dump"] = p.explain(dump)
	}
	for subject, answer := range answers {
		if !slices.Equal(rootsOf(answer), s.Roots) {
			p.Errorf("of %s, want the roots %q, got:\n%s", subject, s.Roots, answer)
		}
		for _, text := range s.Never {
			if strings.Contains(answer.String(), text) {
				p.Errorf("of %s, want no %q in:\n%s", subject, text, answer)
			}
		}
	}
	for _, text := range s.Says {
		if !strings.Contains(d.String(), text) {
			p.Errorf("want %q in the answer", text)
		}
	}
	return d
}

func (s sickness) cure(p patient, d *diagnosis.Diagnosis, kept []string) {
	followed := false
	for _, step := range d.WayOut {
		isChosen := s.Follow != "" && strings.Contains(step.Action, s.Follow)
		// A step that is said to have no risk is always taken.
		if step.Command != "" && (isChosen || step.Risk == "none.") {
			out, err := p.try("sh", "-c", step.Command)
			if err != nil && !strings.HasPrefix(step.Command, "grep ") {
				p.Errorf("%s: %v\n%s", step.Command, err, out)
			}
			followed = followed || isChosen
		}
	}
	if s.Follow != "" && !followed {
		p.Fatalf("no step with a command says %q", s.Follow)
	}
	p.script(s.ByHand)
	switch {
	case s.EndsGone:
		p.await("the Cluster to go", hasGone)
		return
	case !s.StaysSick:
		p.await("a healthy cluster again", isHealthy)
		awaitAvailable(p.T, p.management, p.name)
	}
	now := append(p.machines("control-plane"), p.machines("worker")...)
	for _, machine := range kept {
		if !slices.Contains(now, machine) {
			p.Errorf("the way out cost the Machine %s", machine)
		}
	}
}

func TestExplainFindsNoCauseInANormalLife(t *testing.T) {
	up := upWithBothProviders(t)
	defer up.interrupt()
	upgrade := `patch kcp/$C-cp '{"spec":{"version":"v1.35.0"}}'
		patch md/$C-md '{"spec":{"template":{"spec":{"version":"v1.35.0"}}}}'`
	lives := map[string][]string{
		"capd-inmemory":          {"k scale md/$C-md --replicas=3", upgrade},
		"vsphere-sim":            {"k scale kcp/$C-cp --replicas=3", "k scale kcp/$C-cp --replicas=1", upgrade},
		"capd-inmemory-topology": {`patch cluster/$C '{"spec":{"topology":{"version":"v1.35.0"}}}'`},
	}
	t.Run("all", func(t *testing.T) {
		for flavor, changes := range lives {
			t.Run(flavor, func(t *testing.T) {
				t.Parallel()
				p := admit(t, up, flavor, flavor, nil, nil)
				p.watchUntil(isHealthy)
				for _, change := range changes {
					p.script(change)
					p.watchUntil(isHealthy)
				}
				p.script("k delete cluster/$C --wait=false")
				p.watchUntil(hasGone)
			})
		}
	})
}

// watchUntil examines the Cluster without a pause. It must be in progress from the first look to the end.
func (p patient) watchUntil(end func(*diagnosis.Diagnosis) bool) {
	p.Helper()
	looks := 0
	eventually(p.T, 5*time.Minute, func() error {
		d := p.examine()
		looks++
		if end(d) {
			return nil
		}
		if d.Trees[0].State != diagnosis.InProgress || len(d.Roots()) > 0 || len(d.WayOut) > 0 {
			p.Fatalf("in a normal life:\n%s", d)
		}
		return fmt.Errorf("it has not ended:\n%s", d)
	})
	if looks == 1 {
		p.Error("it was never in progress")
	}
}
