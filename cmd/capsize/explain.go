package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/cli/explain"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

func newExplain() *cobra.Command {
	var all bool
	var output string
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	rules.MigrationRules = nil // They would write to the user's folder.
	cmd := &cobra.Command{
		Use:   "explain (KIND/NAME | -A | DIR [KIND/NAME])",
		Short: "Say why something is still deleting, and how to get out",
		Long: `Say why a Cluster, Machine, Namespace or other object is still deleting, and how to get out.
It only reads. Given a folder or a timeline, it reads a saved run and no cluster.

Exit status: 0 it could look, whatever it found; 2 bad input; 3 it could not look, or a saved record is incomplete.`,
		Example: "  capsize explain -n team cluster/prod\n  capsize explain -A -o json\n  capsize explain _artifacts",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := yamlfile.OneOf("output format", output, "tree", "json"); err != nil {
				return err
			}
			question, err := explain.Parse(args, all)
			if err != nil {
				return err
			}
			var answer explain.Answer
			if question.Saved != "" {
				question.Namespace = overrides.Context.Namespace
				if answer, err = question.OfSaved(); err != nil {
					return err
				}
			} else if answer, err = question.OfCluster(cmd.Context(), clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides), kubectlOf(cmd)); err != nil {
				return exitError{status: report.ExitInconclusive, cause: err}
			}
			if err := printAnswer(cmd.OutOrStdout(), answer, output); err != nil {
				return err
			}
			if len(answer.Incomplete) > 0 {
				return exitError{status: report.ExitInconclusive}
			}
			return nil
		},
	}
	flags, names := cmd.Flags(), clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(overrides, flags, names)
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `file`; by default, kubectl's")
	flags.BoolVarP(&all, "all-namespaces", "A", false, "explain all that is terminating")
	flags.StringVarP(&output, "output", "o", "tree", "tree or json")
	return cmd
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
	fmt.Fprintln(out, report.Plain(strings.TrimSpace(text+answer.String())))
	return nil
}

// kubectlOf aims the commands of the way out at the cluster that was looked at. Credentials are left out.
func kubectlOf(cmd *cobra.Command) []string {
	args := []string{"kubectl"}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if slices.Contains([]string{"kubeconfig", "context", "cluster", "server", "user"}, f.Name) {
			args = append(args, "--"+f.Name+"="+f.Value.String())
		}
	})
	return args
}
