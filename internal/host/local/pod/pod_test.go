package pod_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/host/local/pod"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const sources = `
---
{apiVersion: v1, kind: Secret, metadata: {namespace: ns, name: s}, data: {a: b25l, b: b2xk}, stringData: {b: two}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: other, name: elsewhere}, stringData: {a: wrong}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: ns, name: plain}, data: {a: "not base64!"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: c}, data: {REGION: north}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {namespace: ns, name: x}, spec: {secretName: issued}}
`

// read returns the pod of a Deployment with a sidecar. container and volumes are the insides of flow collections.
func read(t *testing.T, container, volumes, more string) *pod.Pod {
	t.Helper()
	const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: ns, name: d}
spec: {template: {spec: {containers: [{name: sidecar, args: [--wrong]}, {name: manager, %s}], volumes: [%s]}}}`
	objects, err := kube.Parse([]byte(fmt.Sprintf(deployment, container, volumes) + more))
	if err != nil {
		t.Fatal(err)
	}
	p, err := pod.Read(objects[0], objects)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func resolve(t *testing.T, container, volumes string) pod.Contents {
	t.Helper()
	contents, err := read(t, container, volumes, sources).Resolve("10.0.0.1", pod.Data{"tls.crt": []byte("cert")})
	if err != nil {
		t.Fatal(err)
	}
	return contents
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestVariablesComeFromEverySourceInKubernetesOrder(t *testing.T) {
	contents := resolve(t, `
  command: [/manager, "--region=$(REGION)"], args: ["$(UNSET)", "$$(REGION)", "$(a)"],
  envFrom: [{configMapRef: {name: c}}, {secretRef: {name: s}}, {prefix: X_, configMapRef: {name: c}}],
  env: [
    {name: a, value: "over $(b)"},
    {name: TOKEN, valueFrom: {secretKeyRef: {name: s, key: a}}},
    {name: ZONE, valueFrom: {configMapKeyRef: {name: c, key: REGION}}},
    {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
    {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}},
    {name: GOMAXPROCS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]`, "")
	equal(t, "the variables", contents.Env, map[string]string{
		"REGION": "north", "X_REGION": "north", "a": "over two", "b": "two",
		"TOKEN": "one", "ZONE": "north", "IP": "10.0.0.1",
	})
	equal(t, "the arguments", contents.Args, []string{"--region=north", "$(UNSET)", "$(REGION)", "over two"})
	equal(t, "what is missing", contents.Missing, nil)
}

func TestWhatIsMissingIsNamedUnlessItIsOptional(t *testing.T) {
	contents := resolve(t, `
  envFrom: [{secretRef: {name: elsewhere}}, {configMapRef: {name: absent, optional: true}}],
  env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: z}}}],
  volumeMounts: [{name: v, mountPath: /v}, {name: nowhere, mountPath: /w}]`,
		`{name: v, secret: {secretName: elsewhere}}`)
	want := []string{"the Secret elsewhere", "the key z of the Secret s", "the volume nowhere"}
	equal(t, "what is missing", contents.Missing, want)
	equal(t, "the variables", contents.Env, map[string]string{})
}

func TestASecretThatIsNotBase64IsNamedAndNotQuoted(t *testing.T) {
	_, err := read(t, "envFrom: [{secretRef: {name: plain}}]", "", sources).Resolve("", nil)
	equal(t, "the error", fmt.Sprint(err), "the data of the Secret plain is not all base64")
}

func TestVolumesBecomeFilesUnderARoot(t *testing.T) {
	contents := resolve(t, `volumeMounts: [
    {name: whole, mountPath: /etc/cloud/}, {name: items, mountPath: /etc/items},
    {name: whole, mountPath: /etc/one.txt, subPath: a}, {name: projected, mountPath: /etc/both},
    {name: certs, mountPath: /../certs}, {name: scratch, mountPath: /tmp}]`, `
    {name: whole, secret: {secretName: s}},
    {name: items, configMap: {name: c, items: [{key: REGION, path: ../../../up/region}]}},
    {name: projected, projected: {sources: [{configMap: {name: c}}, {secret: {name: s, items: [{key: a, path: x}]}}]}},
    {name: certs, secret: {secretName: issued}}, {name: scratch, emptyDir: {}}`)
	root := t.TempDir()
	if err := contents.WriteFiles(root); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for name := range contents.Files {
		content, _ := os.ReadFile(filepath.Join(root, name))
		files[name] = string(content)
	}
	equal(t, "the files", files, map[string]string{
		"/etc/cloud/a": "one", "/etc/cloud/b": "two", "/etc/items/up/region": "north", "/etc/one.txt": "one",
		"/etc/both/REGION": "north", "/etc/both/x": "one", "/certs/tls.crt": "cert",
	})
	for text, want := range map[string]string{
		"--file=/etc/cloud/a": "--file=/root/etc/cloud/a",
		"/etc/cloud":          "/root/etc/cloud",
		"/etc/one.txt":        "/root/etc/one.txt",
		"/etc/cloudy":         "/etc/cloudy",
		"--dir=/tmp/mine":     "--dir=/tmp/mine",
		"a=/etc/cloud":        "a=/etc/cloud",
	} {
		equal(t, text, contents.Relocate("/root", text), want)
	}
}

func TestTheWebhookPortIsFoundThroughTheService(t *testing.T) {
	const (
		webhook = `
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: w},
 webhooks: [{clientConfig: {service: {namespace: ns, name: hooks SERVICE_PORT}}}]}`
		service = `
---
{apiVersion: v1, kind: Service, metadata: {namespace: ns, name: hooks}, spec: {ports: [{port: 1}, {PORT}]}}`
		ports = "ports: [{name: ipam-webhook, containerPort: 1001}]"
	)
	called := strings.Replace(webhook, "SERVICE_PORT", "", 1)
	calledAt8443 := strings.Replace(webhook, "SERVICE_PORT", ", port: 8443", 1)
	with := func(port string) string { return strings.Replace(service, "PORT", port, 1) }
	for name, test := range map[string]struct {
		container, more string
		port            int
		called          bool
	}{
		"by name":         {ports, called + with("port: 443, targetPort: ipam-webhook"), 1001, true},
		"by number":       {ports, called + with("port: 443, targetPort: 1002"), 1002, true},
		"no target":       {ports, calledAt8443 + with("port: 8443"), 8443, true},
		"no Service":      {ports, called, 9443, true},
		"no webhook":      {ports, with("port: 443"), 0, false},
		"only a declared": {"ports: [{name: webhook-server, containerPort: 1003}]", "", 1003, false},
	} {
		got, err := read(t, test.container, "", test.more).Webhooks()
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, got, pod.Webhooks{Port: test.port, Called: test.called})
	}
}

func TestTheProbeIsThePlainHTTPOne(t *testing.T) {
	const live = "ports: [{name: h, containerPort: 9440}], livenessProbe: {httpGet: {port: h, path: healthz}}, "
	for container, want := range map[string]pod.Probe{
		"":   {},
		live: {Port: 9440, Path: "/healthz"},
		live + "readinessProbe: {httpGet: {port: 8081, path: /readyz}}": {Port: 8081, Path: "/readyz"},
		live + "readinessProbe: {httpGet: {port: 8443, scheme: HTTPS}}": {Port: 9440, Path: "/healthz"},
	} {
		equal(t, container, read(t, container, "", "").Probe(), want)
	}
}
