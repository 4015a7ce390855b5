package kind

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"testing"

	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestManifestsAreRenderedForClusterctl(t *testing.T) {
	c := &cluster{redactor: redact.New()}
	c.Variables = map[string]string{"TEST_PRICE": "5$"}
	components, err := c.render(install.Provider{Role: "core", Image: "ours", Components: []byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: capi, namespace: system, annotations: {price: "${TEST_PRICE}"}}
spec: {template: {spec: {containers: [{name: sidecar, image: theirs}, {name: manager, image: theirs}]}}}
`)})
	must(t, err)
	for text, want := range map[string]int{
		"price: 5$$\n":                  1,
		"image: ours":                   1,
		"image: theirs":                 1,
		"imagePullPolicy: IfNotPresent": 2,
	} {
		if strings.Count(string(components), text) != want {
			t.Errorf("want %q %d times in:\n%s", text, want, components)
		}
	}
	if !slices.Equal(c.managers, []manager{{role: "core", namespace: "system", name: "capi"}}) {
		t.Errorf("got the managers %+v", c.managers)
	}
}

func TestEachProviderIsAskedForByItsType(t *testing.T) {
	var got clusterctl.InitOptions
	for _, name := range []string{
		"Core", "Bootstrap", "ControlPlane", "Infrastructure", "IPAM", "RuntimeExtension", "Addon",
	} {
		addToInit(&got, install.Provider{Name: name, Type: name + "Provider", Version: "v1"})
	}
	want := clusterctl.InitOptions{
		CoreProvider:              "Core:v1",
		BootstrapProviders:        []string{"Bootstrap:v1"},
		ControlPlaneProviders:     []string{"ControlPlane:v1"},
		InfrastructureProviders:   []string{"Infrastructure:v1"},
		IPAMProviders:             []string{"IPAM:v1"},
		RuntimeExtensionProviders: []string{"RuntimeExtension:v1"},
		AddonProviders:            []string{"Addon:v1"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestCertManagersKindsHaveCRDs(t *testing.T) {
	crds, err := certManagerCRDs()
	must(t, err)
	var got []string
	for _, crd := range crds {
		got = append(got, crd.GetName(), kube.String(crd, "spec", "names", "kind"))
	}
	want := []string{"issuers.cert-manager.io", "Issuer", "certificates.cert-manager.io", "Certificate"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAWebhookTrustsTheSecretThatReplacesItsCertificate(t *testing.T) {
	objects, err := kube.Parse([]byte(`
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: selfsigned, namespace: system}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: system}
spec: {secretName: webhook-cert, dnsNames: [webhook.system.svc]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validating, annotations: {cert-manager.io/inject-ca-from: system/serving}}
webhooks: [{clientConfig: {}}]
`))
	must(t, err)
	objects, err = issueCertificates(objects)
	must(t, err)
	if len(objects) != 2 {
		t.Fatalf("got %d objects", len(objects))
	}
	secret := objects[0]
	if secret.GetKind() != "Secret" || secret.GetNamespace() != "system" || secret.GetName() != "webhook-cert" {
		t.Fatalf("got %s", kube.Name(secret))
	}

	decode := func(text string) []byte {
		data, err := base64.StdEncoding.DecodeString(text)
		must(t, err)
		return data
	}
	certificate := decode(kube.String(secret, "data", "tls.crt"))
	pair, err := tls.X509KeyPair(certificate, decode(kube.String(secret, "data", "tls.key")))
	must(t, err)
	bundle, _ := install.WebhookClientConfigs(objects[1])[0]["caBundle"].(string)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(decode(bundle))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: "webhook.system.svc", Roots: roots})
	must(t, err)
}
