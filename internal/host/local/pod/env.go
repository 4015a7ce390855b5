package pod

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

// variableReference matches Kubernetes' $(NAME), and the $$ that escapes it.
var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// resolveEnv follows Kubernetes' order: envFrom first, and of two values the later.
func (r *resolver) resolveEnv() error {
	for _, source := range r.Container.EnvFrom {
		if err := r.addAll(source); err != nil {
			return err
		}
	}
	for _, variable := range r.Container.Env {
		value, found, err := r.valueOf(variable)
		if err != nil {
			return err
		}
		if found {
			r.Env[variable.Name] = value
		}
	}
	return nil
}

func (r *resolver) addAll(source corev1.EnvFromSource) error {
	var ref reference
	switch {
	case source.SecretRef != nil:
		ref = reference{"Secret", source.SecretRef.Name, source.SecretRef.Optional}
	case source.ConfigMapRef != nil:
		ref = reference{"ConfigMap", source.ConfigMapRef.Name, source.ConfigMapRef.Optional}
	default:
		return nil
	}
	data, err := r.load(ref)
	for key, value := range data {
		r.Env[source.Prefix+key] = string(value)
	}
	return err
}

func (r *resolver) valueOf(variable corev1.EnvVar) (value string, found bool, err error) {
	from := variable.ValueFrom
	switch {
	case from == nil:
		return r.expand(variable.Value), true, nil
	case from.SecretKeyRef != nil:
		selector := from.SecretKeyRef
		return r.valueIn(reference{"Secret", selector.Name, selector.Optional}, selector.Key)
	case from.ConfigMapKeyRef != nil:
		selector := from.ConfigMapKeyRef
		return r.valueIn(reference{"ConfigMap", selector.Name, selector.Optional}, selector.Key)
	case from.FieldRef != nil:
		value, found = r.fields()[from.FieldRef.FieldPath]
		return value, found, nil
	default:
		return "", false, nil // A process has no resource limits to be told of.
	}
}

func (r *resolver) valueIn(ref reference, key string) (value string, found bool, err error) {
	data, err := r.load(ref)
	if err != nil {
		return "", false, err
	}
	raw, found := r.pick(ref, data, key)
	return string(raw), found, nil
}

// fields leaves out the UID. Given one, Cluster API looks for its own pod in each workload cluster.
func (r *resolver) fields() map[string]string {
	return map[string]string{
		"metadata.name":           r.Name,
		"metadata.namespace":      r.Namespace,
		"spec.serviceAccountName": r.ServiceAccount,
		"spec.nodeName":           "localhost",
		"status.podIP":            r.ip,
		"status.hostIP":           r.ip,
	}
}

// expand fills in the variables that are set so far. A reference to any other stays as it is.
func (r *resolver) expand(text string) string {
	return variableReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		name := match[len("$(") : len(match)-len(")")]
		if value, isSet := r.Env[name]; isSet {
			return value
		}
		return match
	})
}
