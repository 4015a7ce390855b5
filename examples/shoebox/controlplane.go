package main

import (
	"context"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"

	"example.com/shoebox/cloud"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/server/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// createControlPlane hosts an API server in this process, as a managed control plane is hosted in its cloud.
func (p *provider) createControlPlane(ctx context.Context, o, cluster *unstructured.Unstructured) (bool, error) {
	if !isTrue(cluster, "status", "infrastructureReady") {
		return false, nil
	}
	name := clusterName(o)
	// This comes before the test for ready, so that a load balancer that has been lost is made again.
	works, err := p.cloud.Ensure(cloud.Resource{Kind: cloud.LoadBalancer, ID: name, Cluster: name})
	if err != nil || !works {
		return false, err
	}
	if isReady(o) {
		return true, nil
	}

	server, err := p.ensureAPIServer(ctx, name)
	if err != nil {
		return false, err
	}
	if err := p.publishKubeconfig(ctx, o, server); err != nil {
		return false, err
	}
	address := server.Listener.Addr().(*net.TCPAddr)
	endpoint := map[string]any{"host": address.IP.String(), "port": int64(address.Port)}
	o.Object["spec"] = map[string]any{"controlPlaneEndpoint": endpoint}
	o.Object["status"] = map[string]any{"initialized": true, "externalManagedControlPlane": true}
	return true, nil
}

func (p *provider) removeControlPlane(_ context.Context, o *unstructured.Unstructured) (gone bool, err error) {
	name := clusterName(o)
	if server, ok := p.servers.LoadAndDelete(name); ok {
		_ = server.(*httptest.Server).Config.Close() // Its own Close would wait for the watches.
		p.workloads.DeleteResourceGroup(name)
	}
	return true, p.cloud.Remove(cloud.LoadBalancer, name)
}

// ensureAPIServer starts a cluster's API server, unless it is running.
func (p *provider) ensureAPIServer(ctx context.Context, cluster string) (*httptest.Server, error) {
	if server, ok := p.servers.Load(cluster); ok {
		return server.(*httptest.Server), nil
	}
	p.workloads.AddResourceGroup(cluster)
	workload := p.workloads.GetResourceGroup(cluster).GetClient()
	kubeSystem := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	if err := workload.Create(ctx, kubeSystem); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	server := httptest.NewTLSServer(p.apiHandler(cluster))
	p.servers.Store(cluster, server)
	return server, nil
}

// apiHandler is Cluster API's in-memory API server. It answers only while the cluster's load balancer works.
func (p *provider) apiHandler(cluster string) http.Handler {
	resolve := func(string) (string, error) { return cluster, nil }
	apiServer := api.NewAPIServerHandler(p.workloads, logr.Discard(), resolve)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.cloud.Works(cloud.LoadBalancer, cluster) {
			http.Error(w, "no load balancer", http.StatusBadGateway)
			return
		}
		if r.Header.Get("Authorization") != "Bearer "+p.token {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		apiServer.ServeHTTP(w, r)
	})
}

// publishKubeconfig creates the Secret through which Cluster API reaches the workload cluster.
func (p *provider) publishKubeconfig(ctx context.Context, o *unstructured.Unstructured, server *httptest.Server) error {
	name := clusterName(o)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	cluster := &clientcmdapi.Cluster{Server: server.URL, CertificateAuthorityData: authority}
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: p.token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.GetNamespace(),
			Name:      name + "-kubeconfig",
			Labels:    map[string]string{clusterLabel: name},
		},
		Type: "cluster.x-k8s.io/secret",
		Data: map[string][]byte{"value": kubeconfig},
	}
	if err := controllerutil.SetControllerReference(o, secret, p.Scheme()); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(p.Create(ctx, secret))
}
