// Command shoebox is a provider's manager and, with arguments, its cloud's command line.
package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"example.com/shoebox/cloud"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	inmemory "sigs.k8s.io/cluster-api/test/infrastructure/inmemory/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	health := flag.String("health-probe-bind-address", ":8081", "where to serve /readyz")
	metricsAddress := flag.String("metrics-bind-address", ":8080", "where to serve metrics")
	leak := flag.Bool("leak", false, "have a bug: leave VMs behind")
	flag.Parse()

	folder := cloud.Folder("_cloud")
	var err error
	switch args := flag.Args(); {
	case len(args) == 0:
		err = manage(&provider{cloud: folder, leak: *leak, token: rand.Text()}, ctrl.Options{HealthProbeBindAddress: *health, Metrics: metrics.Options{BindAddress: *metricsAddress}})
	case len(args) == 1 && args[0] == "list":
		var resources []cloud.Resource
		if resources, err = folder.List(); err == nil {
			err = json.NewEncoder(os.Stdout).Encode(resources)
		}
	case len(args) == 3 && args[0] == "remove":
		err = folder.Remove(args[1], args[2])
	default:
		err = errors.New("usage: shoebox [list | remove KIND ID]")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func manage(p *provider, options ctrl.Options) error {
	ctrl.SetLogger(klog.Background())
	ctx := ctrl.SetupSignalHandler()
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	if err != nil {
		return err
	}
	p.Client, p.workloads = manager.GetClient(), inmemory.NewManager(scheme.Scheme)
	err = errors.Join(p.workloads.Start(ctx), manager.AddReadyzCheck("ping", healthz.Ping),
		p.control(manager, infrastructure.WithKind("ShoeboxCluster"), p.createNetwork, p.removeNetwork),
		p.control(manager, controlPlane.WithKind("ShoeboxControlPlane"), p.createControlPlane, p.removeControlPlane),
		p.control(manager, infrastructure.WithKind("ShoeboxMachine"), p.createMachine, p.removeMachine),
		p.control(manager, infrastructure.WithKind("ShoeboxMachinePool"), p.createPool, p.removeMachine))
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}
