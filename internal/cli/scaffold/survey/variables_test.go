package survey

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/repotest"
)

func TestVariablesComeFromTheE2EConfig(t *testing.T) {
	t.Setenv("IMAGE", "only in this shell")
	secret := repotest.Object("v1", "Secret", "login", `"${REGION} ${ACCOUNT}"`)
	repo := repotest.Acme().With(files{
		"templates/cluster-template.yaml": repotest.Needing("REGION", "SIZE", "IMAGE", "CNI", "DISK:=10") + secret,
		"config/manager/manager.yaml":     repotest.Deployment("") + "# ${IN_A_COMMENT}\nnote: ${LOG_LEVEL}\n",
		"test/e2e/example.yaml":           "intervals: {}\nvariables: {REGION: a, SIZE: a, IMAGE: a, CNI: a}\n",
		"test/e2e/dev.yaml": `
providers: []
variables:
  REGION: north
  SIZE: ${SIZE:-4}
  IMAGE: ${CI_IMAGE}
  CNI: ./cni.yaml
  DISK: 20
  ACCOUNT: mine
  UNUSED: a
  KUBERNETES_VERSION: v1.20.0
`,
	})
	want := Variables{
		Values:      map[string]string{"REGION": "north", "SIZE": "4"},
		Config:      "test/e2e/dev.yaml",
		Missing:     []string{"CNI", "IMAGE", "LOG_LEVEL"},
		Credentials: []string{"ACCOUNT"},
	}
	if got := mustRead(t, repo.Write(t)).Variables; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCredentialsAreNotCopied(t *testing.T) {
	for _, c := range []struct {
		name, value string
		isCopied    bool
	}{
		{"CLOUD_TOKEN", "abc", false},
		{"ROBOT_PASSWORD", "abc", false},
		{"API_KEY", "abc", false},
		{"SSH_PRIV", "abc", false},
		{"CLOUD_USER_NAME", "abc", false},
		{"SERVER", "https://me:abc@cloud.example", false},
		{"IMAGE", "https://cloud.example/image?sig=abc", false},
		{"SETTINGS", "password=abc", false},
		{"ACCOUNT", "0123456789abcdef0123456789abcdef", false},
		{"SSH_KEY_NAME", "shared-2024", true},
		{"SECRET_NAME", "login", true},
		{"IMAGE", "ubuntu-2404-kube-v1.34.0", true},
		{"KUBERNETES_VERSION", "v1.31.8+k3s1", true},
	} {
		repo := repotest.Acme().With(files{
			"templates/cluster-template.yaml": repotest.Needing(c.name),
			"e2e.yaml":                        fmt.Sprintf("intervals: {}\nvariables: {%s: %q}\n", c.name, c.value),
		})
		_, isCopied := mustRead(t, repo.Write(t)).Variables.Values[c.name]
		if isCopied != c.isCopied {
			t.Errorf("%s=%s: copied is %t", c.name, c.value, isCopied)
		}
	}
}
