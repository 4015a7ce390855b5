package profile

import (
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// addV1Beta1Templates comes after addTemplates, since each stands in for one of those.
func (f *File) addV1Beta1Templates(p *Profile, from origin) error {
	flavors := slices.Sorted(maps.Keys(p.Templates))
	for _, flavor := range slices.Sorted(maps.Keys(f.V1Beta1Templates)) {
		if err := yamlfile.OneOf("flavor", flavor, flavors...); err != nil {
			return yamlfile.At(err, "v1beta1Templates", flavor)
		}
		data, err := from.readFile(f.V1Beta1Templates[flavor])
		if err != nil {
			return yamlfile.At(err, "v1beta1Templates", flavor)
		}
		if usual := string(p.Templates[flavor]); usual != "" {
			p.V1Beta1Templates = Merge(p.V1Beta1Templates, map[string][]byte{usual: data})
		}
	}
	return nil
}

// templatesFor returns the templates to use where coreVersion is the newest that Cluster API serves.
func (p *Profile) templatesFor(coreVersion string) map[string][]byte {
	if coreVersion != kube.OldCoreVersion {
		return p.Templates
	}
	templates := maps.Clone(p.Templates)
	for flavor, text := range templates {
		if standIn, found := p.V1Beta1Templates[string(text)]; found {
			templates[flavor] = standIn
		}
	}
	return templates
}

// RunsWith reports whether a Cluster API that serves nothing newer than coreVersion could take the default template.
func (p *Profile) RunsWith(coreVersion string) bool {
	return runner.Serves(coreVersion, p.templatesFor(coreVersion)[runner.DefaultFlavor])
}
