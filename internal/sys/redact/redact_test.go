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
		before, after := rapid.StringMatching(`[a-z:]{0,7}`).Example(seed), rapid.StringMatching(`[a-z]{0,4}`).Example(seed+1)
		hidden := New(value).Text(base64.StdEncoding.EncodeToString([]byte(before + value + after)))
		head, tail, found := strings.Cut(hidden, Mark)
		if !found || len(head) > len(before)*4/3+2 || len(tail) > len(after)*4/3+4 {
			t.Fatalf("%q between %q and %q gives %q", value, before, after, hidden)
		}
	}
}

func TestWhatCountsAsACredential(t *testing.T) {
	t.Setenv("CLOUD_API_TOKEN", "from-the-environment")
	file := base64.StdEncoding.EncodeToString([]byte("[default]\nregion = far-north-1\naws_secret_access_key = inside-a-file\n"))
	r := New(Credentials(map[string]string{"VSPHERE_PASSWORD": `p"ss`, "AWS_B64ENCODED_CREDENTIALS": file, "SECRET_NAME": "my-identity", "USE_TOKEN": "true"})...)
	r.Add(SecretData(&unstructured.Unstructured{Object: map[string]any{"kind": "Secret", "metadata": map[string]any{"name": "cluster-1-config"},
		"stringData": map[string]any{"user": "administrator", "cluster": "cluster-1"}, "data": map[string]any{"x": "aW4tc2VjcmV0LWRhdGE="}}})...)
	for text, hidden := range map[string]bool{
		`p"ss`: true, `p\"ss`: true, file: true, "inside-a-file": true, "from-the-environment": true, "administrator": true, "in-secret-data": true,
		"-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----": true,
		"my-identity": false, "true": false, "far-north-1": false, "cluster-1": false,
	} {
		if got, want := r.Text(text), map[bool]string{true: Mark, false: text}[hidden]; got != want {
			t.Errorf("%q gives %q", text, got)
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
