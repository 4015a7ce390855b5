package faults_test

import (
	"os"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

func TestEveryBuiltinFaultIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/writing-scenarios.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range faults.NewCatalog(nil).Definitions {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/writing-scenarios.md does not have `%s`", name)
		}
	}
}

func TestAProviderSuppliesReplacesOrAddsAFault(t *testing.T) {
	catalog := faults.NewCatalog([]chaos.Definition{
		{Name: faults.DestroyEndpoint, Shared: true},
		{Name: "force-delete", Armed: true},
		{Name: "mine"},
	})
	supplied := catalog.Traits(chaos.Step{Inject: faults.DestroyEndpoint})
	if catalog.Lacking[faults.DestroyEndpoint] != "" || !supplied.MayStrand || !supplied.RunsAlone {
		t.Errorf("the supplied fault has %+v", supplied)
	}
	if catalog.Lacking[faults.DestroyMachine] == "" {
		t.Error("a fault that nobody supplies is not lacking")
	}
	if replaced := catalog.Definitions["force-delete"]; !replaced.Armed || !replaced.MayStrand {
		t.Errorf("the replaced fault has %+v", replaced)
	}
	if _, added := catalog.Definitions["mine"]; !added {
		t.Error("the provider's own fault is missing")
	}
}

func TestAProvidersFaultKeepsANameThatWasOnceFree(t *testing.T) {
	names := []string{
		"deny", "partition", "upgrade-provider", "stop-controller", "stale-watch", "stale-after-write",
		"fail-call", "lose-call-reply", "hold-call", "hang-cloud",
	}
	for _, name := range names {
		own := faults.NewCatalog([]chaos.Definition{{Name: name}}).Definitions[name]
		if own.Armed || own.KillsManager || own.NeedsProxy || own.Validate != nil || own.StandIn != nil {
			t.Errorf("%s has taken on the built-in's %+v", name, own)
		}
	}
}

func TestAFaultThatIsDeclaredAlikeSuppliesANewerOne(t *testing.T) {
	theirs := faults.AtCall(hostapi.FailCall).Definition
	supplied := faults.NewCatalog([]chaos.Definition{theirs}).Definitions[theirs.Name]
	if supplied.Validate == nil {
		t.Error("the parameters of the supplied fault are not validated")
	}
}
