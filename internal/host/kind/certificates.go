package kind

import (
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

// certManagerCRD takes a plural and a kind.
const certManagerCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s.cert-manager.io}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {plural: %[1]s, kind: %s}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---`

// certManagerCRDs are for clusterctl, which goes on only once it can create an Issuer and a Certificate.
func certManagerCRDs() ([]*unstructured.Unstructured, error) {
	issuers := fmt.Sprintf(certManagerCRD, "issuers", "Issuer")
	certificates := fmt.Sprintf(certManagerCRD, "certificates", "Certificate")
	return kube.Parse([]byte(issuers + certificates))
}

// issueCertificates does cert-manager's job ahead of time, so that its images are not needed:
// each Certificate becomes its Secret, and each webhook that asks for the authority gets it.
func issueCertificates(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	authority, err := pki.NewAuthority("capsize-webhooks")
	if err != nil {
		return nil, err
	}
	var result []*unstructured.Unstructured
	for _, o := range objects {
		if o.GetAnnotations()["cert-manager.io/inject-ca-from"] != "" {
			for _, config := range install.WebhookClientConfigs(o) {
				config["caBundle"] = base64.StdEncoding.EncodeToString(authority.Cert)
			}
		}
		switch {
		case o.GroupVersionKind().Group != "cert-manager.io":
			result = append(result, o)
		case o.GetKind() == "Certificate":
			secret, err := secretFor(o, authority)
			if err != nil {
				return nil, err
			}
			result = append(result, secret)
		}
	}
	return result, nil
}

func secretFor(certificate *unstructured.Unstructured, authority pki.Pair) (*unstructured.Unstructured, error) {
	names, _, _ := unstructured.NestedStringSlice(certificate.Object, "spec", "dnsNames")
	pair, err := authority.Issue(pkix.Name{CommonName: certificate.GetName()}, names...)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       "Secret",
		"type":       "kubernetes.io/tls",
		"metadata": map[string]any{
			"namespace": certificate.GetNamespace(),
			"name":      kube.String(certificate, "spec", "secretName"),
		},
		"data": map[string]any{
			"tls.crt": base64.StdEncoding.EncodeToString(pair.Cert),
			"tls.key": base64.StdEncoding.EncodeToString(pair.Key),
			"ca.crt":  base64.StdEncoding.EncodeToString(authority.Cert),
		},
	}}, nil
}
