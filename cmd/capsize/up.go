package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

func newUp() *cobra.Command {
	var flags environmentFlags
	var out string
	cmd := &cobra.Command{
		Use:   "up --kubeconfig-out FILE",
		Short: "Keep an environment to poke at, until Ctrl-C",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.loadToStart(cmd)
			if err != nil {
				return err
			}
			if options.Backend == framework.Existing {
				return errors.New("an existing cluster is up already")
			}
			if _, err := flags.selectCases(cmd, options, nil); err != nil {
				return err
			}
			if err := makeRoomFor(out); err != nil {
				return err
			}
			return inconclusive(up(cmd.Context(), options, out))
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&out, "kubeconfig-out", "", "the `file` to write; it appears once the cluster is ready")
	_ = cmd.MarkFlagRequired("kubeconfig-out")
	return cmd
}

// makeRoomFor removes a kubeconfig that a killed run left, and refuses to replace anything else.
func makeRoomFor(path string) error {
	config, err := clientcmd.LoadFromFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil || !isOurKubeconfig(path, config) {
		return fmt.Errorf("%s exists and is not a kubeconfig of Capsize's; name a new file", path)
	}
	return os.Remove(path)
}

// isOurKubeconfig reports whether a file is empty, or leads to a cluster of Capsize's and to no other.
func isOurKubeconfig(path string, config *clientcmdapi.Config) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if info.Size() == 0 {
		return true
	}
	host, _ := hostapi.HostOf(config)
	return host != nil && len(config.Clusters) == 1
}

func up(ctx context.Context, options framework.Options, out string) (err error) {
	env, err := framework.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Close(context.WithoutCancel(ctx))) }()
	kubeconfig, err := os.ReadFile(env.Kubeconfig())
	if err != nil {
		return err
	}
	if err := atomicfile.Write(out, kubeconfig, 0o600); err != nil {
		return err
	}
	defer os.Remove(out)
	options.Progress("ready; the kubeconfig is " + out + ". Ctrl-C takes it all down.")
	return env.Wait(ctx)
}
