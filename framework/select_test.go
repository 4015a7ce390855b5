package framework_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
)

const managedCluster = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: "${CLUSTER_NAME}"}
spec:
  topology:
    classRef: {name: hosted}
    workers: {machinePools: [{name: pool}]}
    variables: [{name: region, value: "${REGION}"}]
`

const hostedClass = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: hosted}
spec: {infrastructure: {templateRef: {name: "${ZONE}"}}}
`

const incompleteProfile = `
formatVersion: 1
kind: Profile
name: mine
managers: [{binary: manager, manifests: components.yaml, env: [PROJECT]}]
templates:
  default: cluster.yaml
  clusterclass-hosted: class.yaml
  topology: generated.yaml
  unused: never-read.yaml
`

func existing(p *framework.Provider, variables map[string]string) framework.Options {
	return framework.Options{
		Backend:           framework.Existing,
		Kubeconfig:        os.DevNull, // Select does not open it.
		Providers:         []*framework.Provider{p},
		Config:            framework.Config{Variables: variables},
		AllowSharedFaults: true,
		AllowStranding:    true,
	}
}

func TestWhatAShapeLacksIsSkipped(t *testing.T) {
	p := &framework.Provider{
		Name:      "hosted",
		Templates: map[string][]byte{"default": []byte(managedCluster), "clusterclass-hosted": []byte(hostedClass)},
	}
	for scenario, want := range map[string]string{
		"teardown/clean/plain":   "",
		"order/infra-first":      "",
		"controller/restart":     "the clusters of hosted have no control plane Machines",
		"order/orphaned-machine": "the clusters of hosted have no MachineDeployment",
		"infraref/unknown-kind":  "it changes or deletes objects that the template of hosted leaves to a ClusterClass",
	} {
		cases, err := framework.Select(existing(p, map[string]string{"REGION": "north", "ZONE": "a"}), scenario)
		if err != nil || cases[0].Skip != want {
			t.Errorf("%s: got %+v, %v", scenario, cases, err)
		}
	}
}

func TestAllThatARunLacksIsOneError(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"cluster.yaml":    managedCluster,
		"class.yaml":      hostedClass,
		"components.yaml": "a: ${TOKEN}",
		"profile.yaml":    incompleteProfile,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, err := framework.LoadProvider("profile.yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, err = framework.Select(framework.Options{Providers: []*framework.Provider{p}})
	const want = `variables without values: PROJECT, REGION, TOKEN, ZONE; absent files: /\S+/manager, generated.yaml$`
	if !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
		t.Errorf("got %v", err)
	}
}
