package hostapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestTheSpecReachesTheHostAndItsMessagesComeBack(t *testing.T) {
	want := Spec{
		Protocol:  Protocol,
		Backend:   "local",
		Variables: map[string]string{"A": "b"},
		Managers:  []Manager{{Name: "mine", Dir: "/src", Flags: ManagerFlags{Health: "--probe"}}},
	}
	// This host stands in for the pipes: it saves its spec, and replies with what Serve wrote.
	dir := t.TempDir()
	var replies bytes.Buffer
	serve(t, strings.NewReader("{}"), &replies)
	if err := os.WriteFile(filepath.Join(dir, "replies"), replies.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := script(t, "cat replies; cat >spec")
	cmd.Dir = dir

	var progress []string
	child, kubeconfig, err := Launch(t.Context(), cmd, want, func(text string) { progress = append(progress, text) })
	if err != nil {
		t.Fatal(err)
	}
	if kubeconfig != "/private/kubeconfig" || !slices.Equal(progress, []string{"starting"}) {
		t.Errorf("got the kubeconfig %q after %q", kubeconfig, progress)
	}
	if err := child.Stop(); fmt.Sprint(err) != "cleaning up failed" {
		t.Errorf("stopping gave %v", err)
	}
	sent, err := os.ReadFile(filepath.Join(dir, "spec"))
	if err != nil {
		t.Fatal(err)
	}
	if got := serve(t, bytes.NewReader(sent), io.Discard); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// serve runs a host that gets ready, and fails once its input has closed. It returns the host's spec.
func serve(t *testing.T, in io.Reader, out io.Writer) Spec {
	t.Helper()
	var got Spec
	failure := errors.New("cleaning up failed")
	err := Serve(t.Context(), in, out, func(ctx context.Context, spec Spec, send func(Message)) error {
		got = spec
		send(Message{Progress: "starting"})
		send(Message{Kubeconfig: "/private/kubeconfig"})
		<-ctx.Done()
		return failure
	})
	if !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	return got
}

func script(t *testing.T, text string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "/bin/sh", "-c", text)
}

func TestAHostThatNeverGetsReadySaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		`read spec; echo '{"Error": "no etcd"}'; exit 1`: "no etcd",
		`read spec; echo 'bad flag' >&2; exit 2`:         "the management cluster's host: exit status 2: bad flag",
		`read spec`:                                      "the host ended early: EOF",
	} {
		_, _, err := Launch(t.Context(), script(t, text), Spec{}, func(string) {})
		if fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnInterruptedLaunchStopsTheHost(t *testing.T) {
	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	cmd := script(t, `echo '{"Progress": "starting"}'; cat >/dev/null`)
	_, _, err := Launch(ctx, cmd, Spec{}, func(string) { cancel(interrupted) })
	if !errors.Is(err, interrupted) || !cmd.ProcessState.Success() {
		t.Errorf("got %v, and the host gave %s", err, cmd.ProcessState)
	}
}
