// Package etcd lists the members of a workload cluster's etcd, with KubeadmControlPlane's own client.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	kubeadmetcd "sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/etcd"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/proxy"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

const (
	clientPort = 2379
	timeout    = 5 * time.Second
)

// ErrNotKubeadms is for a cluster whose etcd cannot be reached in the way that kubeadm's can.
var ErrNotKubeadms = errors.New("it does not run as kubeadm's static pods")

// Members returns their names, in order. One that has been added and never started has an empty name.
func Members(ctx context.Context, workload client.Reader, config *rest.Config, authority pki.Pair) ([]string, error) {
	var pods corev1.PodList
	isEtcd := client.MatchingLabels{"component": "etcd"}
	if err := workload.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), isEtcd); err != nil {
		return nil, fmt.Errorf("listing etcd's pods: %w", err)
	}
	// Other distributions label their pods alike, and trust another authority for clients.
	const kubeadmAnnotation = "kubeadm.kubernetes.io/etcd.advertise-client-urls"
	pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		isSimulated := len(pod.Spec.Containers) == 0
		return pod.Annotations[kubeadmAnnotation] == "" && !isSimulated
	})
	if len(pods.Items) == 0 {
		return nil, ErrNotKubeadms
	}
	tlsConfig, err := clientTLS(authority)
	if err != nil {
		return nil, err
	}
	// A pod can outlast its member, so each is tried.
	var errs []error
	for _, pod := range pods.Items {
		// It can outlast its Node too, and asking it would then take the whole timeout.
		if node := pod.Spec.NodeName; node != "" {
			if err := workload.Get(ctx, client.ObjectKey{Name: node}, &corev1.Node{}); err != nil {
				errs = append(errs, fmt.Errorf("finding the Node of %s: %w", pod.Name, err))
				continue
			}
		}
		members, err := membersFrom(ctx, pod.Name, config, tlsConfig)
		if err == nil {
			return members, nil
		}
		errs = append(errs, fmt.Errorf("asking %s: %w", pod.Name, err))
	}
	return nil, errors.Join(errs...)
}

func clientTLS(authority pki.Pair) (*tls.Config, error) {
	pair, err := authority.Issue(pkix.Name{CommonName: "capsize"})
	if err != nil {
		return nil, err
	}
	certificate, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	// The address is a pod's name, which is not in the certificate. The port-forward is what is authenticated.
	return &tls.Config{Certificates: []tls.Certificate{certificate}, InsecureSkipVerify: true}, nil
}

func membersFrom(ctx context.Context, pod string, config *rest.Config, tlsConfig *tls.Config) ([]string, error) {
	portForward := proxy.Proxy{
		Kind:       "pods",
		Namespace:  metav1.NamespaceSystem,
		KubeConfig: rest.CopyConfig(config),
		Port:       clientPort,
	}
	member, err := kubeadmetcd.NewClient(ctx, kubeadmetcd.ClientConfiguration{
		Endpoint:    pod,
		Proxy:       portForward,
		TLSConfig:   tlsConfig,
		DialTimeout: timeout,
		CallTimeout: timeout,
		Logger:      zap.NewNop(),
	})
	if err != nil {
		return nil, err
	}
	defer member.Close()
	members, err := member.Members(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	slices.Sort(names)
	return names, nil
}
