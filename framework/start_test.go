package framework

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

func TestAManagersFlagsReachTheHost(t *testing.T) {
	const text = `
formatVersion: 1
kind: Profile
name: mine
managers:
  - binary: manager
    manifests: components.yaml
    flags: {health: --a, metrics: --b, webhookPort: --c, webhookCertDir: --d}
`
	path := filepath.Join(t.TempDir(), "profile.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	provider, err := LoadProvider(path)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := newEnvironment(Options{Backend: Local, Providers: []*Provider{provider}}).hostSpec()
	if err != nil {
		t.Fatal(err)
	}
	want := hostapi.ManagerFlags{Health: "--a", Metrics: "--b", WebhookPort: "--c", WebhookCertDir: "--d"}
	if len(spec.Managers) != 1 || spec.Managers[0].Flags != want {
		t.Errorf("the host gets the managers %+v", spec.Managers)
	}
}
