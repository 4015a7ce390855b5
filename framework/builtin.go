package framework

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/capd"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// equip adds the parts of a built-in provider that are code. env is nil when nothing is to run.
func (p *Provider) equip(prepared *runner.Provider, env *runner.Env) (levers []chaos.Definition) {
	var inventory func(context.Context) ([]chaos.Resource, error)
	switch p.base {
	case vspheresim.Provider:
		if levers = vspheresim.Faults(); env != nil {
			cloud := &vspheresim.Client{Management: env.Client, Dial: env.Dial}
			inventory, prepared.Calls = cloud.Inventory, cloud.Calls
		}
	case capd.Provider:
		var containers docker.Engine
		if env != nil && env.Host != nil {
			containers = docker.Engine(env.Host.Engine)
		}
		levers, inventory, prepared.Purge = capd.Containers{Engine: containers}.Faults(), capd.Containers{Engine: containers}.Inventory, containers.RemoveClusters
	}
	if prepared.Inventory == nil {
		prepared.Inventory = inventory
	}
	return levers
}

// hasInventory is known before the environment that a built-in inventory needs.
func (p *Provider) hasInventory() bool {
	return p.Inventory != nil || p.base == vspheresim.Provider || p.base == capd.Provider
}
