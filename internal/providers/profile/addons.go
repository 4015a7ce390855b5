package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// addAddOns reads the manifests that a cluster needs before its Nodes can be ready, such as a CNI's.
func (f *File) addAddOns(p *Profile, from origin) error {
	for _, name := range slices.Sorted(maps.Keys(f.ResourceFiles)) {
		data, err := readManifests(from, f.ResourceFiles[name])
		if err := p.noteIfAbsent(err); err != nil {
			return yamlfile.At(err, "resourceFiles", name)
		}
		// As in Cluster API's suites, the variable stands for the whole of a ConfigMap's data.
		value, err := json.Marshal(map[string]string{"resources": string(data)})
		if err != nil {
			return yamlfile.At(err, "resourceFiles", name)
		}
		p.Variables = Merge(p.Variables, map[string]string{name: string(value)})
	}
	for i, path := range f.WorkloadManifests {
		data, err := readManifests(from, path)
		if err := p.noteIfAbsent(err); err != nil {
			return yamlfile.At(err, "workloadManifests", strconv.Itoa(i))
		}
		p.WorkloadManifests = append(p.WorkloadManifests, data)
	}
	return nil
}

// noteIfAbsent leaves a file that is not there for a run to refuse, as is done for a template.
// It returns any other error.
func (p *Profile) noteIfAbsent(err error) error {
	pathErr, isPathErr := errors.AsType[*fs.PathError](err)
	if !isPathErr || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.AbsentAddOns = append(p.AbsentAddOns, pathErr.Path)
	return nil
}

// readManifests refuses a file that would do nothing, since its clusters would only fail to become ready.
func readManifests(from origin, path string) ([]byte, error) {
	data, err := from.readFile(path)
	if err != nil {
		return nil, err
	}
	objects, err := kube.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", path)
	}
	return data, nil
}
