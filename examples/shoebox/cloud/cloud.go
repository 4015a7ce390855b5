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

// bootTime is how long a new resource takes to work.
const bootTime = 2 * time.Second

// The kinds of resource.
const (
	Network      = "Network"
	LoadBalancer = "LoadBalancer"
	VM           = "VM"
)

// A Folder is a cloud.
type Folder string

// A Resource is a network, a load balancer or a VM. Its JSON is what Capsize reads from an inventory command.
type Resource struct {
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	// Machine names the Machine that a VM backs, unless it is a pool's.
	Machine string `json:"machine,omitempty"`
}

func (f Folder) path(kind, id string) string { return filepath.Join(string(f), kind+"."+id+".json") }

// Ensure makes a resource unless it exists, and reports whether it works yet.
func (f Folder) Ensure(r Resource) (works bool, err error) {
	path := f.path(r.Kind, r.ID)
	if _, err := os.Stat(path); err == nil {
		return f.Works(r.Kind, r.ID), nil
	}
	data, err := json.Marshal(r)
	if err != nil {
		return false, err
	}
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return false, err
	}
	// The rename keeps List from reading half a file.
	if err := os.WriteFile(path+".new", data, 0o644); err != nil {
		return false, err
	}
	return false, os.Rename(path+".new", path)
}

// Works reports whether a resource exists and has booted.
func (f Folder) Works(kind, id string) bool {
	info, err := os.Stat(f.path(kind, id))
	return err == nil && time.Since(info.ModTime()) > bootTime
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
