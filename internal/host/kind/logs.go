package kind

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/internal/host/install"
)

// log reads from the node's disk, which has earlier containers' logs too and needs no API server.
func (c *cluster) log(ctx context.Context, m manager) string {
	const script = `cat /var/log/pods/"$1"_"$2"-*/*/*.log | cut -d ' ' -f 4-`
	text, err := c.onNode(ctx, "sh", "-c", script, "sh", m.namespace, m.name)
	if err != nil {
		return err.Error()
	}
	return c.redactor.Text(text)
}

// saveLogs returns no error: a log that cannot be saved must not stand in the way of the clean-up that follows.
func (c *cluster) saveLogs(ctx context.Context) {
	if c.node == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	all := slices.Clone(c.managers)
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager"} {
		all = append(all, manager{namespace: metav1.NamespaceSystem, name: name})
	}
	for _, m := range all {
		path := install.LogPath(c.Artifacts, m.namespace, c.site+m.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			continue
		}
		_ = os.WriteFile(path, []byte(c.log(ctx, m)+"\n"), 0o644)
	}
}
