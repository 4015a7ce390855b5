package survey

import (
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/repotest"
)

func TestTemplatesAreFoundByContent(t *testing.T) {
	const usual = "templates/cluster-template.yaml"
	acme := repotest.Acme()
	none := acme.With(files{usual: ""})
	program := files{"main.go": repotest.Main}
	bootstrap := repotest.Manager("config", "bootstrap-k9", "bootstrap", "K9Config").With(program)
	ipam := repotest.Manager("config", "ipam-pool", "ipam", "Pool").With(program)
	withK9 := strings.ReplaceAll(repotest.Template, "Acme", "Dev") +
		repotest.Object("bootstrap.cluster.x-k8s.io/v1", "K9Config", "c", "{}")
	fragment := repotest.Cluster + repotest.Object(infrastructure+"/v1", "AcmeCluster", "a", "{}")
	inMemory := repotest.Object(infrastructure+"/v1", "DevMachineTemplate", "m",
		"{template: {spec: {backend: {inMemory: {}}}}}")

	for name, c := range map[string]struct {
		repo          files
		want, problem string
	}{
		"the usual name wins": {repo: acme.With(files{"a.yaml": repotest.Template}), want: "default=" + usual},
		"past a fragment, a test, another provider's and an invalid one": {
			repo: none.With(files{
				"a.yaml":                     fragment,
				"b.yaml":                     strings.ReplaceAll(repotest.Template, "Acme", "Other"),
				"c.yaml":                     repotest.Template + "kind: MachineDeployment\n",
				"test/cluster-template.yaml": repotest.Template,
				"flavors/small.yaml":         repotest.Template + "${MORE_LINES}\n",
			}),
			want: "default=flavors/small.yaml",
		},
		"a class in a file of its own": {
			repo: acme.With(files{
				"t.yaml": repotest.Topology("quick"),
				"a.yaml": repotest.Class("slow"),
				"b.yaml": repotest.Class("quick"),
			}),
			want: "default=" + usual + " topology=t.yaml clusterclass-quick=b.yaml",
		},
		"only a topology, whose class is named by a variable": {
			repo: none.With(files{"t.yaml": repotest.Topology("${CLASS}"), "c.yaml": repotest.Class("${CLASS}")}),
			want: "default=t.yaml topology=t.yaml clusterclass-acme=c.yaml",
		},
		"a kustomization that patches a shared Cluster": {
			repo: none.With(files{
				"base/cluster.yaml":    strings.ReplaceAll(repotest.Cluster, "KubeadmControlPlane", "REPLACEME"),
				"f/parts.yaml":         repotest.ClusterParts,
				"f/kustomization.yaml": "resources: [../base/cluster.yaml, parts.yaml]\n",
			}),
			want: "default=capsize-template-default.yaml " +
				"kustomize build ./f --load-restrictor LoadRestrictionsNone -o capsize-template-default.yaml",
		},
		"a kind that nothing installs": {
			repo: acme.With(files{usual: repotest.Template + repotest.Object("example.com/v1", "Chart", "c", "{}")}),
			want: "default=" + usual, problem: "No manager installs Chart.example.com,",
		},
		"none": {repo: none, want: "default=capsize-template.yaml", problem: "Write capsize-template.yaml"},
		"a bootstrap provider on real machines": {
			repo: bootstrap.With(files{"t.yaml": withK9}),
			want: "default=capsize-template.yaml", problem: "Start from t.yaml",
		},
		"a bootstrap provider in memory": {
			repo: bootstrap.With(files{"t.yaml": withK9 + inMemory}),
			want: "default=t.yaml",
		},
		"IPAM uses those of its base": {repo: ipam, problem: "does no harm"},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustRead(t, c.repo.Write(t))
			var entries []string
			for _, template := range p.Templates {
				entries = append(entries, strings.TrimSpace(template.Key+"="+template.Path+" "+template.Build))
			}
			if got := strings.Join(entries, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			expectProblem(t, p, c.problem)
		})
	}
}
