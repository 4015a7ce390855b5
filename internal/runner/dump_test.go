package runner

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestCredentialsReachNeitherDumpNorTimeline(t *testing.T) {
	objects, err := kube.Parse([]byte(`
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {name: kept}
spec:
  joinConfiguration: {discovery: {bootstrapToken: {token: planted}}}
  files: [{path: /kept, content: planted}]
  preKubeadmCommands: [login planted]
  userData: {raw: planted}
  secretAccessKey: planted
  variables: [{name: vcenterPassword, value: planted}]
---
{apiVersion: v1, kind: Secret, metadata: {name: kept, annotations: {note: planted}}, data: {key: planted}}
`))
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []any{conceal(objects[0].Object, false, redact.New()), timeline.Summarize(objects[1])} {
		text, _ := json.Marshal(saved)
		if strings.Contains(string(text), "planted") || !strings.Contains(string(text), "kept") {
			t.Errorf("saved %s", text)
		}
	}
}
