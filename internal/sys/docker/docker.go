// Package docker drives a container engine through its own client, as kind does.
package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// The labels that kind and CAPD put on their containers. They have no others.
const (
	clusterLabel = "io.x-k8s.kind.cluster"
	roleLabel    = "io.x-k8s.kind.role"
)

// Network is the one network that kind and CAPD share.
const Network = "kind"

// ManagementPrefix starts the name of each management cluster that Capsize makes with kind.
const ManagementPrefix = "capsize-"

// An Engine is the address of an engine, or "" for the user's default one.
type Engine string

// Find returns the engine that the user's client talks to, if it answers.
func Find(ctx context.Context) (Engine, error) {
	var current Engine
	if _, err := current.Run(ctx, "version"); err != nil {
		return "", fmt.Errorf("no Docker engine answers; start one, or use scripts/sealed.sh: %w", err)
	}
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		return Engine(host), nil
	}
	host, err := current.Run(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	return Engine(host), err
}

// Socket returns the path of the engine's socket, if it is on this machine.
func (e Engine) Socket() (string, bool) { return strings.CutPrefix(string(e), "unix://") }

// Run runs the client and returns what it printed.
func (e Engine) Run(ctx context.Context, args ...string) (string, error) {
	if e != "" {
		args = append([]string{"--host", string(e)}, args...)
	}
	out, err := process.Output(process.Command(ctx, "docker", args...))
	return strings.TrimSpace(string(out)), err
}

// A Container is one of kind's or CAPD's.
type Container struct{ ID, Name, Cluster, Role string }

// Containers lists those of every cluster, running or not.
func (e Engine) Containers(ctx context.Context) ([]Container, error) {
	const format = `{{.ID}} {{.Names}} {{.Label "` + clusterLabel + `"}} {{.Label "` + roleLabel + `"}}`
	out, err := e.Run(ctx, "ps", "--all", "--filter", "label="+clusterLabel, "--format", format)
	if err != nil {
		return nil, err
	}
	var containers []Container
	for line := range strings.Lines(out) {
		// A label that is empty or absent leaves the line short.
		var fields [4]string
		copy(fields[:], strings.Fields(line))
		container := Container{ID: fields[0], Name: fields[1], Cluster: fields[2], Role: fields[3]}
		containers = append(containers, container)
	}
	return containers, nil
}

// Remove removes a container with its volumes. One that is gone, or going, is no error.
func (e Engine) Remove(ctx context.Context, container string) error {
	_, err := e.Run(ctx, "rm", "--force", "--volumes", container)
	if err == nil {
		return nil
	}
	gone := strings.Contains(err.Error(), "No such container")
	going := strings.Contains(err.Error(), "already in progress")
	if gone || going {
		return nil
	}
	return err
}

// RemoveClusters removes the containers of the clusters with exactly these names, and names those that went.
func (e Engine) RemoveClusters(ctx context.Context, clusters ...string) ([]string, error) {
	containers, err := e.Containers(ctx)
	if err != nil {
		return nil, err
	}
	var removed []string
	var errs []error
	for _, c := range containers {
		if !slices.Contains(clusters, c.Cluster) {
			continue
		}
		if err := e.Remove(ctx, c.ID); err != nil {
			errs = append(errs, err)
			continue
		}
		removed = append(removed, c.Name)
	}
	return removed, errors.Join(errs...)
}
