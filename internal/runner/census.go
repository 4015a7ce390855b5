package runner

import (
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/etcd"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	censusEvery = time.Second
	censusLimit = 15 * time.Second
)

// keepCounting asks the workload clusters what they are made of, whenever one that was changed seems ready.
func (r *run) keepCounting(ctx context.Context) {
	for r.AwaitState(ctx, (*timeline.State).WantsCensus) == nil {
		for _, cluster := range r.ClusterNames {
			census := timeline.Census{Cluster: cluster, Began: r.recorder.Now()}
			if err := r.takeCensus(ctx, &census); err != nil {
				census.Error = err.Error()
			}
			r.recorder.Record(timeline.Event{Census: &census})
		}
		if letPass(ctx, censusEvery) != nil {
			return
		}
	}
}

func (r *run) takeCensus(ctx context.Context, census *timeline.Census) error {
	ctx, cancel := context.WithTimeout(ctx, censusLimit)
	defer cancel()
	workload, err := r.workloadClient(r.Namespace, census.Cluster)
	if err != nil {
		return err
	}
	var nodes corev1.NodeList
	if err := workload.List(ctx, &nodes); err != nil {
		return err
	}
	census.Kubelets = map[string]string{}
	for _, node := range nodes.Items {
		census.Kubelets[node.Name] = node.Status.NodeInfo.KubeletVersion
	}

	var secret corev1.Secret
	key := client.ObjectKey{Namespace: r.Namespace, Name: census.Cluster + "-etcd"}
	if err := r.Management().Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	authority := pki.Pair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	if len(authority.Key) == 0 {
		census.NoEtcd = "no Secret holds the key of its authority"
		return nil
	}
	config, err := r.workloadConfig(r.Namespace, census.Cluster)
	if err != nil {
		return err
	}
	if r.Host != nil {
		config.Proxy = http.ProxyURL(r.Host.ProxyURL())
	}
	census.Members, err = etcd.Members(ctx, workload, config, authority)
	if errors.Is(err, etcd.ErrNotKubeadms) {
		census.NoEtcd = err.Error()
		return nil
	}
	return err
}
