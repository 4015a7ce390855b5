// Command shoebox is a provider's manager and, with arguments, its cloud's command line.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"

	"example.com/shoebox/cloud"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const folder = cloud.Folder("_cloud")

type options struct {
	healthAddress  string
	metricsAddress string
	leak           bool
}

func main() {
	var opts options
	flag.StringVar(&opts.healthAddress, "health-probe-bind-address", ":8081", "where to serve /readyz")
	flag.StringVar(&opts.metricsAddress, "metrics-bind-address", ":8080", "where to serve metrics")
	flag.BoolVar(&opts.leak, "leak", false, "have a bug: leave VMs behind")
	flag.Parse()

	if err := run(opts, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run picks the command. In capsize.yaml, serve is the cloud, list is the inventory and remove carries out the faults.
func run(opts options, args []string) error {
	switch {
	case len(args) == 0:
		return runManager(opts)
	case len(args) == 2 && args[0] == "serve":
		return http.ListenAndServe(args[1], folder.Handler())
	case len(args) == 1 && args[0] == "list":
		return printResources()
	case len(args) == 3 && args[0] == "remove":
		return folder.Remove(args[1], args[2])
	default:
		return errors.New("usage: shoebox [serve ADDRESS | list | remove KIND ID]")
	}
}

func printResources() error {
	resources, err := folder.List()
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(resources)
}

func runManager(opts options) error {
	ctrl.SetLogger(klog.Background())
	ctx := ctrl.SetupSignalHandler()
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		HealthProbeBindAddress: opts.healthAddress,
		Metrics:                metrics.Options{BindAddress: opts.metricsAddress},
		// One slow call to the cloud must not hold up other clusters.
		Controller: config.Controller{MaxConcurrentReconciles: 10},
		Client:     client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
	})
	if err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	p := &provider{Client: mgr.GetClient(), cloud: cloud.Client(os.Getenv("SHOEBOX_URL")), leak: opts.leak}
	if err := p.setupWithManager(mgr); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
