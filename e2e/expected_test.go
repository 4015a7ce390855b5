package e2e_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// unrun marks a scenario that applies but whose verdict has not been established.
const unrun framework.Verdict = "unrun"

// expectations is config/expected-verdicts.yaml.
type expectations struct {
	yamlfile.Header `yaml:",inline"`
	// Columns are BACKEND/PROVIDER.
	Columns  []string                       `yaml:"columns"`
	Verdicts map[string][]framework.Verdict `yaml:"verdicts"`
	// Slow selects the scenarios that the suite runs only when it is asked for all.
	Slow []string `yaml:"slow"`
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

// verdict reports false for a backend and provider that the table has no column for, and for unrun.
func (e expectations) verdict(backend framework.Backend, c framework.Case) (framework.Verdict, bool) {
	column := slices.Index(e.Columns, string(backend)+"/"+c.Provider.Name)
	if column < 0 {
		return "", false
	}
	row := e.Verdicts[c.Scenario.Name]
	if column >= len(row) {
		return "nothing", true
	}
	return row[column], row[column] != unrun
}

func TestExpectedVerdictsCoverEveryScenario(t *testing.T) {
	g := NewWithT(t)
	table, err := loadExpectations()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(table.Columns).NotTo(BeEmpty())
	for _, column := range table.Columns {
		backend, name, _ := strings.Cut(column, "/")
		provider, err := framework.LoadProvider(name)
		g.Expect(err).NotTo(HaveOccurred())
		options := framework.Options{Backend: framework.Backend(backend), Providers: []*framework.Provider{provider}}
		cases, err := framework.Select(options)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(table.Verdicts).To(HaveLen(len(cases)))
		for _, c := range cases {
			want, _ := table.verdict(options.Backend, c)
			cell := c.Scenario.Name + " in " + column
			g.Expect(want).To(BeElementOf(framework.Pass, framework.Known, framework.Skipped, unrun), "%s", cell)
			g.Expect(want == framework.Skipped).To(Equal(c.Skip != ""), "%s: %s", cell, c.Skip)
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
