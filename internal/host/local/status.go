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
	healthLimit = 5 * time.Second
	logTail     = 16 << 20
)

// Controllers implements control.Cluster.
func (c *cluster) Controllers(ctx context.Context, namespace string) []hostapi.Controller {
	ctx, cancel := context.WithTimeout(ctx, healthLimit)
	defer cancel()
	controllers := make([]hostapi.Controller, len(c.managers))
	var looking sync.WaitGroup
	for i, m := range c.managers {
		looking.Go(func() {
			controllers[i].Controller = timeline.Controller{Name: m.deployment, Namespace: m.namespace, Provider: m.component, LogFile: m.log}
			if err := m.ready(ctx); err != nil {
				controllers[i].Trouble = "its process does not answer its health check"
			}
			if file, err := os.Open(m.log); err == nil {
				defer file.Close()
				_, _ = file.Seek(-logTail, io.SeekEnd) // A shorter file is read from its start.
				controllers[i].Log = logs.Read(file, namespace, time.Now())
			}
		})
	}
	looking.Wait()
	return controllers
}
