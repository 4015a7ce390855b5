package explain

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Parse reads KIND/NAME, KIND NAME, or a saved run or a dump with or without KIND/NAME.
func Parse(args []string, allNamespaces bool) (Request, error) {
	r := Request{allNamespaces: allNamespaces}
	switch {
	case len(args) > 0 && isSavedRun(args[0]):
		r.Saved, args = args[0], args[1:]
	case len(args) > 0 && isDump(args):
		r.Dump, args = args[0], args[1:]
	}
	needsTarget := !allNamespaces && r.Saved == "" && r.Dump == ""
	if len(args) == 0 && !needsTarget {
		return r, nil
	}
	target := strings.Join(args, "/")
	r.Kind, r.Name, _ = strings.Cut(target, "/")
	if r.Kind == "" || r.Name == "" || strings.Contains(r.Name, "/") {
		return r, fmt.Errorf(
			"%q is neither KIND/NAME, such as cluster/prod, nor a saved run or a dump; -A explains every cluster",
			target)
	}
	return r, nil
}

// isSavedRun tells a run from a kind that happens to be the name of a folder here.
func isSavedRun(path string) bool {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.Ext(path) != ".jsonl" {
		return startsAsTimeline(path)
	}
	paths, err := timeline.Find(path)
	return err == nil && len(paths) > 0
}

func startsAsTimeline(path string) bool {
	const header = `{"formatVersion":`
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(header)))) // What cannot be read is no timeline.
	return string(start) == header
}

// isDump lets KIND NAME and KIND/NAME win over a folder that happens to have such a name.
func isDump(args []string) bool {
	_, err := os.Stat(args[0])
	first, _, isPair := strings.Cut(args[0], "/")
	isKindThenName := len(args) == 2 && !strings.Contains(args[1], "/")
	isKindSlashName := len(args) == 1 && isPair && slices.Contains(slices.Collect(maps.Values(shortNames)), first)
	return err == nil && !isKindThenName && !isKindSlashName
}
