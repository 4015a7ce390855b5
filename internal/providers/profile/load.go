package profile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/fixtures"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// An origin says where a profile's text came from, and how to reach the files that it names.
type origin struct {
	// name is what errors call it.
	name string
	// dir is where its programs run.
	dir      string
	readFile func(path string) ([]byte, error)
}

// Load returns a built-in provider's profile by its name, or reads one from a file.
func Load(nameOrFile string) (*Profile, error) {
	data, err := fs.ReadFile(config.Files(), "profiles/"+nameOrFile+".yaml")
	if err != nil {
		return loadFile(nameOrFile)
	}
	p, err := parse(data, origin{name: nameOrFile, readFile: readBuiltinTemplate})
	if err != nil {
		return nil, err
	}
	p.Base = cmp.Or(p.Base, p.Name)
	p.Source = nameOrFile
	p.Written = Written{}
	return p, nil
}

func loadFile(name string) (*Profile, error) {
	data, err := yamlfile.ReadFile(name)
	looksLikePath := strings.ContainsAny(name, "./")
	if errors.Is(err, fs.ErrNotExist) && !looksLikePath {
		return nil, yamlfile.Unknown("provider", name, builtinNames())
	}
	if err != nil {
		return nil, fmt.Errorf("reading the profile: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return nil, fmt.Errorf("finding the profile: %w", err)
	}
	readFile := func(file string) ([]byte, error) {
		return yamlfile.ReadFile(yamlfile.Beside(name, file))
	}
	p, err := parse(data, origin{name: name, dir: dir, readFile: readFile})
	if err != nil {
		return nil, err
	}
	p.Source = filepath.Join(dir, filepath.Base(name))
	return p, nil
}

func readBuiltinTemplate(name string) ([]byte, error) {
	return fs.ReadFile(fixtures.Files(), "templates/"+path.Base(name))
}

func builtinNames() []string {
	files, _ := fs.Glob(config.Files(), "profiles/*.yaml") // Only a malformed pattern can fail.
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	return names
}

func parse(data []byte, from origin) (*Profile, error) {
	file, document, err := yamlfile.Load[File](from.name, data, "Profile")
	if err != nil {
		return nil, err
	}
	for i, waiver := range file.Waivers {
		// A list whose items are all commented out is null, and must not come to mean every scenario.
		if waiver.Scenarios == nil && document.IsNull("waivers", strconv.Itoa(i), "scenarios") {
			file.Waivers[i].Scenarios = []string{}
		}
	}
	p, err := file.profile(from)
	if err != nil {
		return nil, document.Locate(err)
	}
	return p, nil
}
