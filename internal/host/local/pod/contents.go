package pod

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// Data is what a Secret or a ConfigMap holds, by key.
type Data map[string][]byte

// Contents are what a container starts with. Paths are those that it would see in a pod.
type Contents struct {
	Args  []string
	Env   map[string]string
	Files map[string][]byte
	// Missing names what it needs and the manifests lack. A kubelet would not start it.
	Missing []string

	// mounts lists the paths under which Files are.
	mounts []string
}

// A resolver fills in a pod's contents.
type resolver struct {
	*Pod
	Contents
	ip      string
	serving Data
}

// Resolve returns the container's contents. ip is the pod's, and serving takes the place of each
// Secret that cert-manager would issue.
func (p *Pod) Resolve(ip string, serving Data) (Contents, error) {
	r := &resolver{Pod: p, ip: ip, serving: serving}
	r.Env = map[string]string{}
	r.Files = map[string][]byte{}
	if err := r.resolveEnv(); err != nil {
		return Contents{}, err
	}
	if err := r.resolveVolumes(); err != nil {
		return Contents{}, err
	}
	for _, arg := range p.DeclaredArgs() {
		r.Args = append(r.Args, r.expand(arg))
	}
	return r.Contents, nil
}

// A reference is a container's use of a Secret or a ConfigMap.
type reference struct {
	kind, name string
	optional   *bool
}

// load returns nil for an object that is not in the manifests.
func (r *resolver) load(ref reference) (Data, error) {
	if ref.kind == "Secret" && r.isIssued(ref.name) {
		return r.serving, nil
	}
	manifest := r.find(ref.kind, ref.name)
	if manifest == nil {
		r.lacks(ref, "the "+ref.kind+" "+ref.name)
		return nil, nil
	}
	if ref.kind == "Secret" {
		var secret corev1.Secret
		if convert(manifest, &secret) != nil {
			// The cause could quote a value.
			return nil, fmt.Errorf("the data of the Secret %s is not all base64", ref.name)
		}
		return merge(secret.Data, secret.StringData), nil
	}
	var configMap corev1.ConfigMap
	if err := convert(manifest, &configMap); err != nil {
		return nil, err
	}
	return merge(configMap.BinaryData, configMap.Data), nil
}

// pick returns one value of what load returned.
func (r *resolver) pick(ref reference, data Data, key string) (value []byte, found bool) {
	value, found = data[key]
	if !found && data != nil {
		r.lacks(ref, "the key "+key+" of the "+ref.kind+" "+ref.name)
	}
	return value, found
}

func (r *resolver) lacks(ref reference, what string) {
	optional := ref.optional != nil && *ref.optional
	if !optional && !slices.Contains(r.Missing, what) {
		r.Missing = append(r.Missing, what)
	}
}

func (r *resolver) isIssued(secret string) bool {
	for _, o := range r.manifests {
		if o.GetKind() == "Certificate" && kube.String(o, "spec", "secretName") == secret {
			return true
		}
	}
	return false
}

func merge(binary map[string][]byte, text map[string]string) Data {
	data := Data{}
	for key, value := range binary {
		data[key] = value
	}
	for key, value := range text {
		data[key] = []byte(value)
	}
	return data
}
