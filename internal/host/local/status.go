package local

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube/logs"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	healthTimeout = 5 * time.Second
	logTailBytes  = 16 << 20
)

// Controllers implements hostapi.Cluster.
func (c *cluster) Controllers(ctx context.Context, namespace string) []hostapi.Controller {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	managers := c.allManagers()
	controllers := make([]hostapi.Controller, len(managers))
	var looking sync.WaitGroup
	for i, m := range managers {
		looking.Go(func() { controllers[i] = m.status(ctx, namespace) })
	}
	looking.Wait()
	return controllers
}

// status returns a manager's health, with what it logged about a namespace.
func (m *manager) status(ctx context.Context, namespace string) hostapi.Controller {
	controller := timeline.Controller{Name: m.deployment, Namespace: m.namespace, Provider: m.component, LogFile: m.log}
	if err := m.healthy(ctx); err != nil {
		controller.Trouble = "its process does not answer its health check"
	}
	file, err := os.Open(m.log)
	if err != nil {
		return hostapi.Controller{Controller: controller}
	}
	defer file.Close()
	_, _ = file.Seek(-logTailBytes, io.SeekEnd) // A shorter file is read from its start.
	return hostapi.Controller{Controller: controller, Log: logs.Read(file, namespace, time.Now())}
}
