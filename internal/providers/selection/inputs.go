package selection

import (
	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// CheckInputs returns a *yamlfile.Missing with all the variables and files that running some scenarios would lack.
func (r Rules) CheckInputs(toRun []chaos.Scenario) error {
	if len(toRun) == 0 {
		return nil
	}
	var shapes []chaos.Shape
	for _, s := range toRun {
		shapes = append(shapes, s.Cluster)
	}
	// The bystander has the default shape.
	shapes = append(shapes, chaos.Shape{})

	var missing yamlfile.Missing
	for _, shape := range shapes {
		_, renderErr := r.Prepared.Render(shape, "namespace", []string{"cluster"})
		if err := missing.Absorb(renderErr); err != nil {
			return err
		}
	}
	for _, s := range toRun {
		_, fillErr := r.Prepared.Fill(s, "namespace", "cluster")
		if err := missing.Absorb(fillErr); err != nil {
			return err
		}
	}
	if r.Backend == profile.Local {
		managersErr := r.Profile.CheckManagers(r.Prepared.Variables)
		if err := missing.Absorb(managersErr); err != nil {
			return err
		}
	}
	return missing.Err()
}
