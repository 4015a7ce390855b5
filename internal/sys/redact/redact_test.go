package redact

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

func TestAValueIsHiddenWhereverItStartsInBase64(t *testing.T) {
	for seed := range 200 {
		value := rapid.StringMatching(`[a-zA-Z0-9"&+]{12,40}`).Example(seed)
		before := rapid.StringMatching(`[a-z:]{0,7}`).Example(seed)
		after := rapid.StringMatching(`[a-z]{0,4}`).Example(seed + 1)
		encoded := base64.StdEncoding.EncodeToString([]byte(before + value + after))
		hidden := New(value).Text(encoded)
		head, tail, found := strings.Cut(hidden, Mark)
		if !found || len(head) > len(before)*4/3+2 || len(tail) > len(after)*4/3+4 {
			t.Fatalf("%q between %q and %q gives %q", value, before, after, hidden)
		}
	}
}

func TestWhatCountsAsACredential(t *testing.T) {
	t.Setenv("CLOUD_API_TOKEN", "from-the-environment")
	const settings = "[default]\nregion = far-north-1\naws_secret_access_key = inside-a-file\n"
	file := base64.StdEncoding.EncodeToString([]byte(settings))
	variables := map[string]string{
		"VSPHERE_PASSWORD":           `p"ss`,
		"AWS_B64ENCODED_CREDENTIALS": file,
		"SECRET_NAME":                "my-identity",
		"USE_TOKEN":                  "true",
	}
	secret := &unstructured.Unstructured{Object: map[string]any{
		"kind":       "Secret",
		"metadata":   map[string]any{"name": "cluster-1-config"},
		"stringData": map[string]any{"user": "administrator", "cluster": "cluster-1"},
		"data":       map[string]any{"x": "aW4tc2VjcmV0LWRhdGE="},
	}}
	r := New(Credentials(variables)...)
	r.Add(SecretData(secret)...)

	for _, text := range []string{
		`p"ss`,
		`p\"ss`,
		file,
		"inside-a-file",
		"from-the-environment",
		"administrator",
		"in-secret-data",
		"-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----",
	} {
		if got := r.Text(text); got != Mark {
			t.Errorf("%q gives %q, want it hidden", text, got)
		}
	}
	for _, text := range []string{"my-identity", "true", "far-north-1", "cluster-1"} {
		if got := r.Text(text); got != text {
			t.Errorf("%q gives %q, want it kept", text, got)
		}
	}
}

func TestAValueSplitAcrossWritesIsHidden(t *testing.T) {
	var out strings.Builder
	w := New("a-password").Writer(&out)
	fmt.Fprint(w, "one a-pass")
	fmt.Fprint(w, "word\ntwo a-password")
	if err := w.Flush(); err != nil || out.String() != "one REDACTED\ntwo REDACTED\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}
