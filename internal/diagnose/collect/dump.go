package collect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/logs"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// largestDumpFile is far more than a list of all of a management cluster's Machines takes.
const largestDumpFile = 256 << 20

// A Dump is what a folder or a file of objects holds.
type Dump struct {
	// Snapshots has one for each namespace of each management cluster, since they are dumped at different times.
	Snapshots []*timeline.Snapshot
	// Damaged describes each file that should hold an object, and cannot be read.
	Damaged []string
}

// A dumped is an object, and the file that it came from.
type dumped struct {
	*unstructured.Unstructured
	path    string
	written time.Time
}

// folder returns NAMESPACE for the NAMESPACE/KIND/NAME.yaml of an e2e suite, and "" for any other file.
func (d dumped) folder() string {
	kindFolder := filepath.Dir(d.path)
	if filepath.Base(kindFolder) != d.GetKind() {
		return ""
	}
	return filepath.Dir(kindFolder)
}

// ReadDump reads what Cluster API's e2e suites leave, or the YAML or JSON that kubectl prints. It passes over
// objects that no API server has stored, such as those of a template.
func ReadDump(root string) (Dump, error) {
	reader := dumpReader{inWorkloads: map[string][]dumped{}}
	if err := reader.walk(root); err != nil {
		return Dump{}, fmt.Errorf("reading the dump: %w", err)
	}
	type place struct{ folder, namespace string }
	var places []place
	byPlace := map[place][]dumped{}
	for _, o := range reader.objects {
		p := place{folder: o.folder(), namespace: o.GetNamespace()}
		if byPlace[p] == nil {
			places = append(places, p)
		}
		byPlace[p] = append(byPlace[p], o)
	}
	var dump Dump
	for _, p := range places {
		if slices.ContainsFunc(byPlace[p], isClusterAPIs) {
			dump.Snapshots = append(dump.Snapshots, reader.snapshot(byPlace[p]))
		}
	}
	dump.Damaged = reader.damaged
	return dump, nil
}

func isClusterAPIs(o dumped) bool {
	return strings.HasSuffix(o.GroupVersionKind().Group, kube.CoreGroup)
}

// A dumpReader gathers the files under a folder.
type dumpReader struct {
	objects []dumped
	// inWorkloads holds the Nodes and the Pods, by the name of each folder in their paths.
	inWorkloads map[string][]dumped
	logFiles    []string
	damaged     []string
	// errors is read from the log files when it is first needed. It has them in order, by object.
	errors map[string][]logs.Line
}

func (r *dumpReader) walk(root string) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		extension := strings.ToLower(filepath.Ext(path))
		switch {
		case path == root || extension == ".yaml" || extension == ".yml" || extension == ".json":
			if err := r.readObjects(path); err != nil && (path == root || isInKindsFolder(path)) {
				r.damaged = append(r.damaged, path+" cannot be read: "+err.Error())
			}
		case strings.HasSuffix(path, "manager.log"):
			r.logFiles = append(r.logFiles, path)
		}
		return nil
	})
}

var kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]+$`)

// isInKindsFolder tells a dumped object from the other YAML that a job leaves, such as a clusterctl config.
func isInKindsFolder(path string) bool {
	return kindName.MatchString(filepath.Base(filepath.Dir(path)))
}

func (r *dumpReader) readObjects(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() > largestDumpFile {
		return fmt.Errorf("it is larger than %d MiB", largestDumpFile>>20)
	}
	objects, err := parseDumpFile(path)
	if err != nil {
		return err
	}
	stored := slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetUID() == "" })
	if len(stored) == 0 {
		return errors.New("it holds no object with a metadata.uid")
	}
	for _, o := range stored {
		found := dumped{Unstructured: o, path: path, written: info.ModTime()}
		if o.GetAPIVersion() == "v1" && (o.GetKind() == "Node" || o.GetKind() == "Pod") {
			for folder := range sets.New(strings.Split(filepath.Dir(path), string(filepath.Separator))...) {
				r.inWorkloads[folder] = append(r.inWorkloads[folder], found)
			}
		} else {
			r.objects = append(r.objects, found)
		}
	}
	return nil
}

func parseDumpFile(path string) ([]*unstructured.Unstructured, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// PowerShell's redirection writes UTF-16, with a byte order mark.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	documents, err := kube.Parse(data)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, document := range documents {
		if !document.IsList() {
			objects = append(objects, document)
			continue
		}
		list, err := document.ToList()
		if err != nil {
			return nil, errors.New("its list has an item that is no object")
		}
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
	}
	return objects, nil
}
