//go:build e2e && linux

package acceptance

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The provider repeats the password and the Secret's value in its conditions, its errors and its log.
func TestAdoptionLeavesNoCredentialInTheArtifacts(t *testing.T) {
	const (
		password        = "planted-in-a-variable"
		fromEnvironment = "planted-in-the-environment"
		inSecret        = "planted-in-a-secret"
	)
	encoded := base64.StdEncoding.EncodeToString([]byte("user:" + password))
	image := "${VSPHERE_PASSWORD}.${CLOUD_TOKEN}." + inSecret + "." + encoded
	template := strings.Replace(readFile(t, "../../fixtures/templates/vsphere-sim.yaml"), "ubuntu-kube", image, 1)
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: identity}, stringData: {value: " +
		inSecret + "}}\n"
	const profile = `
formatVersion: 1
kind: Profile
name: leaky
base: vsphere-sim
templates: {default: template.yaml}
variables: {VSPHERE_PASSWORD: ` + password + `}
intervals:
  default/wait-cluster: [25s]
  default/wait-delete-cluster: [20s]
`
	files := map[string]string{"template.yaml": template + secret, "profile.yaml": profile}
	r := prepare(t, files, "run", "--provider=profile.yaml", "--defect=bad-spec-blocks-delete", "teardown/clean/plain")
	r.start("CLOUD_TOKEN=" + fromEnvironment)
	r.expectExit(1)

	var hidden []string
	root := os.DirFS(filepath.Join(r.dir, "_artifacts"))
	check(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(root, path)
		for _, value := range []string{password, fromEnvironment, inSecret, encoded[8:32], "client-key-data"} {
			if bytes.Contains(data, []byte(value)) {
				t.Errorf("%s holds %s", path, value)
			}
		}
		if bytes.Contains(data, []byte("REDACTED.REDACTED.REDACTED.")) {
			hidden = append(hidden, entry.Name())
		}
		return err
	}))
	for _, name := range []string{
		"report.json", "report.html", "summary.md", "junit.e2e_suite.1.xml", timeline.File, "vsphere-sim-cloud.log",
	} {
		if !slices.Contains(hidden, name) {
			t.Errorf("the values never got as far as %s, only to %s", name, hidden)
		}
	}
}

func TestAdoptionKeepsTheSimulationFromRealCRDs(t *testing.T) {
	const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: virtualmachines.vmoperator.vmware.com}
`
	const profile = `
formatVersion: 1
kind: Profile
name: capv
base: vsphere-sim
managers:
  - {binary: real.yaml, manifests: real.yaml}
`
	files := map[string]string{"real.yaml": crd, "profile.yaml": profile}
	r := prepare(t, files, "run", "--provider=profile.yaml").start()
	r.expectExit(3)
	r.expectOutput("infrastructure-capv has the real CRD virtualmachines.vmoperator.vmware.com")
}
