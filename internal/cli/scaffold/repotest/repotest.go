// Package repotest makes small repositories of providers for tests.
package repotest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Files maps paths to their content.
type Files map[string]string

// With returns the files with some added or replaced. Empty content removes a file.
func (f Files) With(changes Files) Files {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, content string) bool { return content == "" })
	return changed
}

// Write puts the files in a new folder, and returns its path.
func (f Files) Write(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "checkout")
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Main is a program that starts a manager.
const Main = "package main\n\nfunc main() { ctrl.NewManager() }\n"

// Acme is an infrastructure provider in the usual layout.
func Acme() Files {
	return Manager("config", "infrastructure-acme", "infrastructure", "AcmeCluster", "AcmeMachineTemplate").With(Files{
		"go.mod":                          "module example.com/cluster-api-provider-acme/v2\n",
		"main.go":                         Main,
		"templates/cluster-template.yaml": Template,
	})
}

// Manager returns the kustomizations and the Go types of a manager. Its group is a prefix of cluster.x-k8s.io.
func Manager(dir, label, group string, kinds ...string) Files {
	types := "package api\n"
	for _, kind := range kinds {
		types += fmt.Sprintf("type %s struct{}\ntype %[1]sList struct{}\n", kind)
	}
	overlay := "resources: [../crd, ../manager]\ncommonLabels: {cluster.x-k8s.io/provider: '" + label + "'}\n"
	return Files{
		dir + "/default/kustomization.yaml": overlay,
		dir + "/crd/kustomization.yaml":     "resources: [crds.yaml]\n",
		dir + "/crd/crds.yaml":              CRDs(group+".cluster.x-k8s.io", kinds...),
		dir + "/manager/kustomization.yaml": "resources: [manager.yaml]\n",
		dir + "/manager/manager.yaml":       Deployment(""),
		"api/" + group + "/types.go":        types,
	}
}

// CRDs defines some kinds.
func CRDs(group string, kinds ...string) string {
	var text strings.Builder
	for _, kind := range kinds {
		text.WriteString("---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n")
		fmt.Fprintf(&text, "spec: {group: %s, names: {kind: %s}}\n", group, kind)
	}
	return text.String()
}

// Deployment is that of a manager, with a provider's label unless that is empty.
func Deployment(label string) string {
	return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, labels: {cluster.x-k8s.io/provider: "` + label + `"}}
spec: {template: {spec: {containers: [{name: manager}]}}}
`
}

// Object is one of a template's documents.
func Object(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %q}\nspec: %s\n", apiVersion, kind, name, spec)
}

// Topology is a template that names a ClusterClass.
func Topology(class string) string {
	spec := fmt.Sprintf("{topology: {classRef: {name: %q}, workers: {machineDeployments: [{}]}}}", class)
	return Object("cluster.x-k8s.io/v1beta2", "Cluster", "${CLUSTER_NAME}", spec)
}

// Class is a ClusterClass of Acme's.
func Class(name string) string {
	const spec = "{infrastructure: {}, controlPlane: {machineInfrastructure: {}}}"
	return Object("cluster.x-k8s.io/v1beta2", "ClusterClass", name, spec) +
		Object("infrastructure.cluster.x-k8s.io/v1", "AcmeMachineTemplate", "machines", "{}")
}

// Cluster is the first document of Template.
const Cluster = `apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  infrastructureRef: {kind: AcmeCluster, name: "${CLUSTER_NAME}"}
  controlPlaneRef: {kind: KubeadmControlPlane, name: "${CLUSTER_NAME}"}
`

// ClusterParts are the other documents of Template.
const ClusterParts = `---
apiVersion: infrastructure.cluster.x-k8s.io/v1
kind: AcmeCluster
metadata: {name: "${CLUSTER_NAME}"}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: "${CLUSTER_NAME}"}
spec: {machineTemplate: {}, version: "${KUBERNETES_VERSION}"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: "${CLUSTER_NAME}"}
`

// Template is Acme's cluster template.
const Template = Cluster + ClusterParts

// Needing returns Template with some more variables.
func Needing(variables ...string) string {
	return Template + Object("v1", "ConfigMap", "settings", `"${`+strings.Join(variables, "} ${")+`}"`)
}
