package main

import (
	"context"
	"encoding/pem"
	"errors"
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
	name := clusterName(o)
	if !is(cluster, "status", "infrastructureReady") {
		return false, nil
	}
	if works, err := p.cloud.Ensure(cloud.Resource{Kind: "LoadBalancer", ID: name, Cluster: name}); !works || is(o, "status", "ready") {
		return works, err
	}
	server, err := p.serve(ctx, name)
	if err != nil {
		return false, err
	}
	if err := p.publishKubeconfig(ctx, o, server); err != nil {
		return false, err
	}
	address := server.Listener.Addr().(*net.TCPAddr)
	o.Object["spec"] = map[string]any{"controlPlaneEndpoint": map[string]any{"host": address.IP.String(), "port": int64(address.Port)}}
	o.Object["status"] = map[string]any{"initialized": true, "externalManagedControlPlane": true}
	return true, nil
}

func (p *provider) serve(ctx context.Context, name string) (*httptest.Server, error) {
	if server, ok := p.servers.Load(name); ok {
		return server.(*httptest.Server), nil
	}
	p.workloads.AddResourceGroup(name)
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	if err := p.workloads.GetResourceGroup(name).GetClient().Create(ctx, system); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	handler := api.NewAPIServerHandler(p.workloads, logr.Discard(), func(string) (string, error) { return name, nil })
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !p.cloud.Works("LoadBalancer", name):
			http.Error(w, "no load balancer", http.StatusBadGateway)
		case r.Header.Get("Authorization") != "Bearer "+p.token:
			http.Error(w, "wrong token", http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	p.servers.Store(name, server)
	return server, nil
}

func (p *provider) publishKubeconfig(ctx context.Context, o *unstructured.Unstructured, server *httptest.Server) error {
	name, authority := clusterName(o), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: p.token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	secret := &corev1.Secret{Type: "cluster.x-k8s.io/secret", Data: map[string][]byte{"value": kubeconfig},
		ObjectMeta: metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: name + "-kubeconfig", Labels: map[string]string{clusterLabel: name}}}
	if err = errors.Join(err, controllerutil.SetControllerReference(o, secret, p.Scheme())); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(p.Create(ctx, secret))
}

func (p *provider) removeControlPlane(_ context.Context, o, _ *unstructured.Unstructured) (bool, error) {
	if server, ok := p.servers.LoadAndDelete(clusterName(o)); ok {
		_ = server.(*httptest.Server).Config.Close() // Its own Close would wait for the watches.
		p.workloads.DeleteResourceGroup(clusterName(o))
	}
	return true, p.cloud.Remove("LoadBalancer", clusterName(o))
}
