package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/cli/explain"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

type explainCommand struct {
	allNamespaces bool
	workload      bool
	stuckAfter    time.Duration
	output        string
	loadingRules  *clientcmd.ClientConfigLoadingRules
	overrides     clientcmd.ConfigOverrides
}

func newExplain() *cobra.Command {
	c := &explainCommand{loadingRules: clientcmd.NewDefaultClientConfigLoadingRules()}
	c.loadingRules.MigrationRules = nil // They would write to the user's folder.
	cmd := &cobra.Command{
		Use:   "explain (KIND/NAME | -A | DIR [KIND/NAME])",
		Short: "Say why a cluster is stuck, and how to get out",
		Long: `Say whether a Cluster, Machine, Namespace or other object is healthy, in progress or stuck, why, and how
to get out. It only reads. Given a saved run, or the objects that an e2e suite has dumped, it reads no cluster.

Exit status: 0 it could look, whatever it found; 2 bad input; 3 it could not look, or the files are incomplete.`,
		Example: "  capsize explain -n team cluster/prod\n  capsize explain -A -o json\n  capsize explain _artifacts",
		Args:    cobra.MaximumNArgs(2),
		RunE:    c.run,
	}
	flags := cmd.Flags()
	kubectlFlags := clientcmd.RecommendedConfigOverrideFlags("")
	kubectlFlags.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&c.overrides, flags, kubectlFlags)
	flags.StringVar(&c.loadingRules.ExplicitPath, "kubeconfig", "", "the kubeconfig `file`; by default, kubectl's")
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "explain every cluster, and all that is terminating")
	flags.BoolVar(&c.workload, "workload", false, "look into workload clusters too, with their kubeconfig Secrets")
	flags.DurationVar(&c.stuckAfter, "stuck-after", 0,
		"call any wait stuck after this `time`; by default it depends on the wait, and on how long others took")
	flags.StringVarP(&c.output, "output", "o", "tree", "tree or json")
	return cmd
}

func (c *explainCommand) run(cmd *cobra.Command, args []string) error {
	if err := yamlfile.OneOf("output format", c.output, "tree", "json"); err != nil {
		return err
	}
	answer, err := c.answer(cmd, args)
	if err != nil {
		return err
	}
	if err := printAnswer(cmd.OutOrStdout(), answer, c.output); err != nil {
		return err
	}
	if len(answer.Incomplete) > 0 {
		return exitError{status: report.ExitInconclusive}
	}
	return nil
}

func (c *explainCommand) answer(cmd *cobra.Command, args []string) (explain.Answer, error) {
	request, err := explain.Parse(args, c.allNamespaces)
	if err != nil {
		return explain.Answer{}, err
	}
	if c.stuckAfter < 0 {
		return explain.Answer{}, errors.New("--stuck-after must not be negative")
	}
	if cmd.Flags().Changed("stuck-after") {
		request.StuckAfter = &c.stuckAfter
	}
	request.Workload = c.workload
	request.Namespace = c.overrides.Context.Namespace
	switch {
	case request.Saved != "":
		return request.OfSaved()
	case request.Dump != "":
		return request.OfDump()
	}
	config := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.loadingRules, &c.overrides)
	answer, err := request.OfCluster(cmd.Context(), config, kubectlOf(cmd))
	return answer, inconclusive(err)
}

func printAnswer(out io.Writer, answer explain.Answer, format string) error {
	if format == "json" {
		data, err := json.MarshalIndent(answer, "", "  ")
		fmt.Fprintln(out, report.PlainJSON(data))
		return err
	}
	text := answer.Note + "\n"
	for _, record := range answer.Incomplete {
		text += "  " + record + "\n"
	}
	text += answer.String()
	fmt.Fprintln(out, report.Plain(strings.TrimSpace(text)))
	return nil
}

// kubectlOf aims the suggested commands at the cluster that was looked at. Credentials are left out.
func kubectlOf(cmd *cobra.Command) []string {
	args := []string{"kubectl"}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if slices.Contains([]string{"kubeconfig", "context", "cluster", "server", "user"}, f.Name) {
			args = append(args, "--"+f.Name+"="+f.Value.String())
		}
	})
	return args
}
