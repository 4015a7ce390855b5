//go:build e2e && linux

package acceptance

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// addStrangers makes objects of about 2 KiB, of three kinds, in namespaces of a hundred.
func addStrangers(b *testing.B, management client.Client, count int) {
	const inEach = 100
	data := map[string]string{}
	for n := range 20 {
		data[fmt.Sprint("key-", n)] = strings.Repeat(fmt.Sprintf("word %d ", n), 12)
	}
	var adding errgroup.Group
	adding.SetLimit(8)
	for n := range count {
		meta := metav1.ObjectMeta{Namespace: fmt.Sprint("theirs-", n/inEach), Name: fmt.Sprint("theirs-", n)}
		if n%inEach == 0 {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: meta.Namespace}}
			check(b, management.Create(b.Context(), namespace))
		}
		annotated := meta
		annotated.Annotations = data
		choices := []client.Object{
			&corev1.ConfigMap{ObjectMeta: meta, Data: data},
			&corev1.Secret{ObjectMeta: meta, StringData: data},
			&rbacv1.Role{ObjectMeta: annotated},
		}
		adding.Go(func() error { return management.Create(b.Context(), choices[n%len(choices)]) })
	}
	check(b, adding.Wait())
}

// BenchmarkCrowdedCluster sets scenarios beside 5,000 objects of other people's against the same beside none.
func BenchmarkCrowdedCluster(b *testing.B) {
	env, connection := startToMeasure(b)

	for _, strangers := range []int{0, 5000} {
		addStrangers(b, connection.Client, strangers)
		before := versionsOfStrangers(b, connection)
		b.Run(strconv.Itoa(strangers), func(b *testing.B) {
			for b.Loop() {
				run := process.Command(b.Context(), "../../bin/capsize", "run", "--backend=existing", "--repeat=4",
					"--kubeconfig="+env.Kubeconfig(), "--artifacts="+b.TempDir(), "teardown/clean/plain")
				if out, err := run.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				b.ReportMetric(float64(run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
			}
		})
		if after := versionsOfStrangers(b, connection); !maps.Equal(before, after) || len(after) < strangers {
			b.Errorf("other people's objects have changed: there were %d, and are %d", len(before), len(after))
		}
	}
}

func versionsOfStrangers(b *testing.B, connection *runner.Env) map[string]string {
	objects, _, err := connection.Scan(b.Context())
	check(b, err)
	versions := map[string]string{}
	for _, o := range objects {
		if strings.HasPrefix(o.GetName(), "theirs-") {
			versions[kube.Name(o)] = o.GetResourceVersion()
		}
	}
	return versions
}

// startToMeasure starts a management cluster that lasts as long as a benchmark.
func startToMeasure(b *testing.B) (*framework.Environment, *runner.Env) {
	provider, err := framework.LoadProvider("capd-inmemory")
	check(b, err)
	env, err := framework.Start(b.Context(), framework.Options{
		Providers:  []*framework.Provider{provider},
		Executable: "../../bin/capsize",
		Artifacts:  b.TempDir(),
	})
	check(b, err)
	b.Cleanup(func() { check(b, env.Close(context.WithoutCancel(b.Context()))) })
	connection, _, err := runner.Open(b.Context(), env.Kubeconfig(), "", func(string) {})
	check(b, err)
	return env, connection
}
