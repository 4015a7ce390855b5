package host

import (
	"context"
	"errors"
	"os/exec"
	"runtime"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/images"
	"github.com/capsize-e2e/capsize/internal/host/local"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// A Finding is one thing that a backend needs.
type Finding struct {
	Backend, Need string
	// Err is nil if the need is met, and otherwise Fix says what to do.
	Err error
	Fix string
	// Optional means that the backend works without it.
	Optional bool
}

// Examine looks at this machine. It changes nothing and reaches no other.
func Examine(ctx context.Context) ([]Finding, error) {
	store, err := assets.NewStore("", func(string) {})
	if err != nil {
		return nil, err
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	return append(examineLocal(ctx, self), examineKind(ctx, self, store)...), nil
}

func examineLocal(ctx context.Context, self string) []Finding {
	_, containmentErr := local.Containment(ctx, []string{self, SuperviseCommand})
	return []Finding{
		{
			Backend: "local",
			Need:    "go, to build the pinned programs",
			Err:     onPath("go"),
			Fix:     "install Go 1.26 from https://go.dev/dl",
		},
		{
			Backend:  "local",
			Need:     "micromamba, to fetch Kubernetes rather than build it",
			Err:      onPath("micromamba"),
			Fix:      "conda install -c conda-forge micromamba",
			Optional: true,
		},
		{
			Backend:  "local",
			Need:     "network namespaces, to contain the listeners",
			Err:      containmentErr,
			Fix:      "sudo sysctl user.max_user_namespaces=15000 kernel.apparmor_restrict_unprivileged_userns=0",
			Optional: true,
		},
	}
}

func examineKind(ctx context.Context, self string, store *assets.Store) []Finding {
	_, engineErr := docker.Find(ctx)
	return []Finding{
		{
			Backend: "kind",
			Need:    "Linux, where the engine's network can be reached",
			Err:     errorUnless(runtime.GOOS == "linux", "this is "+runtime.GOOS),
			Fix:     "use a Linux machine or VM",
		},
		{
			Backend: "kind",
			Need:    "a Docker engine",
			Err:     errorUnless(engineErr == nil, "none answers"),
			Fix:     "sudo systemctl start docker, or: sudo make e2e BACKEND=kind SEALED=1",
		},
		{
			Backend:  "kind",
			Need:     "a static capsize binary, for vsphere-sim's image",
			Err:      images.Static(self),
			Fix:      "make build, or go install with CGO_ENABLED=0",
			Optional: true,
		},
		{
			Backend:  "kind",
			Need:     "dockerd, for SEALED=1",
			Err:      onPath("dockerd"),
			Fix:      "sudo apt-get install docker.io iptables",
			Optional: true,
		},
		{
			Backend:  "kind",
			Need:     "mmdebstrap, to build offline images",
			Err:      onPath("mmdebstrap"),
			Fix:      "sudo apt-get install mmdebstrap",
			Optional: true,
		},
		{
			Backend:  "kind",
			Need:     "offline images, if there is no registry",
			Err:      errorUnless(images.Built(store), "they are not built"),
			Fix:      "make offline-images",
			Optional: true,
		},
	}
}

func onPath(program string) error {
	_, err := exec.LookPath(program)
	return errorUnless(err == nil, "it is not on PATH")
}

func errorUnless(ok bool, message string) error {
	if ok {
		return nil
	}
	return errors.New(message)
}
