package kind

import (
	"crypto/x509/pkix"
	"encoding/base64"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

// issueCertificates does cert-manager's job ahead of time, so that its images are not needed:
// each Certificate becomes its Secret, and each webhook that asks for the authority gets it.
func issueCertificates(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	authority, err := pki.NewAuthority("capsize-webhooks")
	if err != nil {
		return nil, err
	}
	encode := base64.StdEncoding.EncodeToString
	var result []*unstructured.Unstructured
	for _, o := range objects {
		if o.GetAnnotations()["cert-manager.io/inject-ca-from"] != "" {
			for _, config := range install.WebhookClientConfigs(o) {
				config["caBundle"] = encode(authority.Cert)
			}
		}
		switch {
		case o.GroupVersionKind().Group != "cert-manager.io":
			result = append(result, o)
		case o.GetKind() == "Certificate":
			names, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "dnsNames")
			pair, err := authority.Issue(pkix.Name{CommonName: o.GetName()}, names...)
			if err != nil {
				return nil, err
			}
			result = append(result, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls",
				"metadata": map[string]any{"namespace": o.GetNamespace(), "name": kube.String(o, "spec", "secretName")},
				"data":     map[string]any{"tls.crt": encode(pair.Cert), "tls.key": encode(pair.Key), "ca.crt": encode(authority.Cert)},
			}})
		}
	}
	return result, nil
}
