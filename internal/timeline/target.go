package timeline

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Target is what a step writes in place of a role. It has either a Role or a Kind.
type Target struct {
	Role chaos.Role
	// Kind is KIND or KIND.GROUP.
	Kind string
	// Name is empty for all the objects.
	Name string
}

// ParseTarget reads a target in the management cluster.
func ParseTarget(written chaos.Role) Target {
	first, name, _ := strings.Cut(string(written), "/")
	role := chaos.Role(first)
	// The role Namespace is the scenario's own, so with a name the kind is meant.
	isKind := role == chaos.Namespace && name != ""
	hasNoObjects := role == chaos.Endpoint || role == chaos.Write
	if hasNoObjects || (slices.Contains(ObjectRoles(), role) && !isKind) {
		return Target{Role: role, Name: name}
	}
	return Target{Kind: first, Name: name}
}

func (t Target) hasKindOf(o *Tracked) bool {
	kind, group, hasGroup := strings.Cut(t.Kind, ".")
	return o.Kind == kind && (!hasGroup || o.Group == group)
}

var targetForm = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z0-9.-]*)?(/[^/\s*?]+)?$`)

// maxRoleTypo is how many edits away from a role a word is taken for a slip, and not for a kind.
const maxRoleTypo = 2

// ValidateTarget returns what is wrong with a target, as far as that can be told with no cluster.
func ValidateTarget(written chaos.Role) error {
	target := ParseTarget(written)
	if target.Role == chaos.Endpoint || target.Role == chaos.Write {
		return errors.New(string(target.Role) + " names no object")
	}
	roles := append(ObjectRoles(), chaos.Endpoint)
	nearest, edits := yamlfile.Nearest(chaos.Role(target.Kind), roles)
	// Providers put their initials before a role's name, as in DOMachine.
	isProvidersKind := strings.HasSuffix(target.Kind, string(nearest))
	if target.Role == "" && target.Kind != "Endpoints" && edits <= maxRoleTypo && !isProvidersKind {
		return fmt.Errorf("%w; for a kind of that name, write KIND.GROUP",
			yamlfile.Unknown("role", chaos.Role(target.Kind), roles))
	}
	return ValidateTargetForm(written)
}

// ValidateTargetForm is ValidateTarget for a workload cluster, which has kinds and no roles.
func ValidateTargetForm(written chaos.Role) error {
	if !targetForm.MatchString(string(written)) {
		const format = `%q is no role or kind; want one such as "Machine", "Secret/NAME" or "Deployment.apps"`
		return fmt.Errorf(format, written)
	}
	return nil
}
