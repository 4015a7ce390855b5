package e2e_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/policy"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// expectations is config/expected-verdicts.yaml.
type expectations struct {
	yamlfile.Header `yaml:",inline"`
	// Columns are BACKEND/PROVIDER.
	Columns  []string                       `yaml:"columns"`
	Verdicts map[string][]framework.Verdict `yaml:"verdicts"`
	Releases []release                      `yaml:"releases"`
	// Slow selects the scenarios that the suite runs only when it is asked for all.
	Slow []string `yaml:"slow"`
}

// A release is one of Cluster API's, other than the pinned one, on which a column has been measured.
type release struct {
	Version string `yaml:"version"`
	Column  string `yaml:"column"`
	// Differences leave out what is skipped.
	Differences map[string]framework.Verdict `yaml:"differences"`
}

func loadExpectations() (expectations, error) {
	const name = "expected-verdicts.yaml"
	data, err := fs.ReadFile(config.Files(), name)
	if err != nil {
		return expectations{}, err
	}
	table, _, err := yamlfile.Load[expectations](name, data, "ExpectedVerdicts")
	if err != nil {
		return expectations{}, err
	}
	return *table, nil
}

func (e expectations) isSlow(c framework.Case) bool {
	return slices.ContainsFunc(e.Slow, func(pattern string) bool { return policy.Selects(pattern, c.Scenario.Name) })
}

// verdict reports false for a backend, a provider or a release that has not been measured.
func (e expectations) verdict(options framework.Options, c framework.Case) (framework.Verdict, bool) {
	name := string(options.Backend) + "/" + c.Provider.Name
	column := slices.Index(e.Columns, name)
	if column < 0 {
		return "", false
	}
	row := e.Verdicts[c.Scenario.Name]
	if column >= len(row) {
		return "nothing", true
	}
	version := "v" + strings.TrimPrefix(options.CAPIVersion, "v")
	if options.CAPIVersion == "" || version == assets.ClusterAPIVersion {
		return row[column], true
	}
	if c.Skip != "" {
		return framework.Skipped, true
	}
	for _, r := range e.Releases {
		if r.Version == version && r.Column == name {
			return cmp.Or(r.Differences[c.Scenario.Name], row[column]), true
		}
	}
	return "", false
}

// measured returns each column on the pinned release, and then on the others.
func (e expectations) measured() []release {
	var all []release
	for _, column := range e.Columns {
		all = append(all, release{Column: column})
	}
	return append(all, e.Releases...)
}

func (r release) cases(g Gomega) (framework.Options, []framework.Case) {
	backend, name, _ := strings.Cut(r.Column, "/")
	provider, err := framework.LoadProvider(name)
	g.Expect(err).NotTo(HaveOccurred())
	options := framework.Options{
		Backend:     framework.Backend(backend),
		Providers:   []*framework.Provider{provider},
		CAPIVersion: r.Version,
	}
	cases, err := framework.Select(options)
	g.Expect(err).NotTo(HaveOccurred())
	return options, cases
}

func TestExpectedVerdictsCoverEveryScenario(t *testing.T) {
	g := NewWithT(t)
	table, err := loadExpectations()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(table.Columns).NotTo(BeEmpty())
	for _, r := range table.measured() {
		options, cases := r.cases(g)
		g.Expect(table.Verdicts).To(HaveLen(len(cases)))
		for _, c := range cases {
			want, _ := table.verdict(options, c)
			cell := c.Scenario.Name + " in " + r.Column + " " + r.Version
			g.Expect(want).To(BeElementOf(framework.Pass, framework.Known, framework.Skipped), "%s", cell)
			g.Expect(want == framework.Skipped).To(Equal(c.Skip != ""), "%s: %s", cell, c.Skip)
		}
	}
}

func TestTheDocsGiveEachReleaseAndItsDifferences(t *testing.T) {
	g := NewWithT(t)
	table, err := loadExpectations()
	g.Expect(err).NotTo(HaveOccurred())
	docs, err := os.ReadFile("../docs/releases.md")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(table.Releases).NotTo(BeEmpty())
	for _, r := range table.Releases {
		counts := map[framework.Verdict]int{}
		options, cases := r.cases(g)
		for _, c := range cases {
			want, _ := table.verdict(options, c)
			counts[want]++
		}
		tally := fmt.Sprintf("%s: %d pass, %d known", r.Version, counts[framework.Pass], counts[framework.Known])
		g.Expect(string(docs)).To(ContainSubstring(tally))
		for scenario := range r.Differences {
			g.Expect(table.Verdicts).To(HaveKey(scenario))
			g.Expect(string(docs)).To(ContainSubstring("| `" + scenario + "`"))
		}
	}
}

func TestEveryReleasedScenarioIsInTheQuickSet(t *testing.T) {
	g := NewWithT(t)
	table, err := loadExpectations()
	g.Expect(err).NotTo(HaveOccurred())
	released, err := os.ReadFile("../internal/released/testdata/a252003/catalogue.txt")
	g.Expect(err).NotTo(HaveOccurred())
	names := strings.Fields(string(released))
	g.Expect(names).To(ContainElement("teardown/paused"))
	for _, name := range names {
		g.Expect(table.isSlow(framework.Case{Scenario: chaos.Scenario{Name: name}})).To(BeFalse(), name)
	}
}

func TestClusterAPIAcceptsOurConfig(t *testing.T) {
	RegisterTestingT(t)
	loaded := clusterctl.LoadE2EConfig(t.Context(), clusterctl.LoadE2EConfigInput{ConfigPath: "../config/e2e.yaml"})
	Expect(loaded.GetIntervals("teardown/clean", "wait-delete-cluster")).To(HaveLen(2))
}
