// Package cloud is shoebox's infrastructure: a folder with a file for each resource.
package cloud

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// bootTime is how long a new resource is off.
	bootTime = 2 * time.Second
	// healthCheckTime is how much longer the cloud takes to say that it works.
	healthCheckTime = time.Second
)

// The kinds of resource.
const (
	Network      = "Network"
	LoadBalancer = "LoadBalancer"
	ControlPlane = "ControlPlane"
	VM           = "VM"
)

// A Folder is a cloud.
type Folder string

// A Resource is one of those. Its JSON is what Capsize reads from an inventory command.
type Resource struct {
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	// Machine names the Machine that a VM backs, unless it is a pool's.
	Machine string `json:"machine,omitempty"`
	// From the rest Capsize simulates Nodes, API servers and endpoints.
	ProviderID          string `json:"providerID,omitempty"`
	Endpoint            string `json:"endpoint,omitempty"`
	ManagedControlPlane bool   `json:"managedControlPlane,omitempty"`
	Off                 bool   `json:"off,omitempty"`
}

func (f Folder) path(kind, id string) string {
	return filepath.Join(string(f), filepath.Base(kind+"."+id+".json"))
}

// Create makes a resource.
func (f Folder) Create(r Resource) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	// The rename keeps List from reading half a file.
	path := f.path(r.Kind, r.ID)
	if err := os.WriteFile(path+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Exists holds for a resource that has yet to boot, too.
func (f Folder) Exists(kind, id string) bool {
	_, err := os.Stat(f.path(kind, id))
	return err == nil
}

// Works reports whether a resource exists and has passed its health check.
func (f Folder) Works(kind, id string) bool { return f.isOlder(kind, id, bootTime+healthCheckTime) }

func (f Folder) isOlder(kind, id string, age time.Duration) bool {
	info, err := os.Stat(f.path(kind, id))
	return err == nil && time.Since(info.ModTime()) > age
}

// Remove removes a resource, if it exists.
func (f Folder) Remove(kind, id string) error { return os.RemoveAll(f.path(kind, id)) }

// List returns every resource.
func (f Folder) List() ([]Resource, error) {
	paths, err := filepath.Glob(f.path("*", "*"))
	if err != nil {
		return nil, err
	}
	resources := []Resource{} // An empty cloud is [] in JSON, not null.
	for _, path := range paths {
		resource, err := read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It has just been removed.
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		resource.Off = !f.isOlder(resource.Kind, resource.ID, bootTime)
		resources = append(resources, resource)
	}
	return resources, nil
}

func read(path string) (Resource, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Resource{}, err
	}
	var resource Resource
	err = json.Unmarshal(data, &resource)
	return resource, err
}
