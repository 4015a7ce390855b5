package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// A patch is a merge patch or a JSON patch.
type patch struct {
	kind types.PatchType
	data []byte
}

func patchOf(step chaos.Step) (patch, error) {
	p := patch{kind: types.MergePatchType}
	var err error
	if len(step.JSON) > 0 {
		p.kind = types.JSONPatchType
		p.data, err = json.Marshal(step.JSON)
	} else {
		p.data, err = json.Marshal(step.Merge)
	}
	if err != nil {
		return p, fmt.Errorf("the patch cannot be written as JSON, whose keys must be text: %w", err)
	}
	return p, nil
}

// apply returns what the patch makes of an object's JSON.
func (p patch) apply(object []byte) ([]byte, error) {
	if p.kind == types.MergePatchType {
		return jsonpatch.MergePatch(object, p.data)
	}
	operations, err := jsonpatch.DecodePatch(p.data)
	if err != nil {
		return nil, err
	}
	return operations.Apply(object)
}

// changes also holds for a patch that cannot be applied, since sending it gives the better error.
func (p patch) changes(o *unstructured.Unstructured) bool {
	before, _ := o.MarshalJSON() // It was read from JSON.
	after, err := p.apply(before)
	return err != nil || !jsonpatch.Equal(before, after)
}

// send patches an object. If that has changed since it was read, a JSON patch is worked out again.
func (p patch) send(
	ctx context.Context, query kube.Query, o *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	for {
		stored, err := p.sendOnce(ctx, query, o)
		if p.kind == types.MergePatchType || !apierrors.IsConflict(err) {
			return stored, err
		}
		o, err = query.In(o.GetNamespace()).Get(ctx, o.GetName(), metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
	}
}

func (p patch) sendOnce(
	ctx context.Context, query kube.Query, o *unstructured.Unstructured,
) (stored *unstructured.Unstructured, err error) {
	before, err := o.MarshalJSON()
	if err != nil {
		return nil, err
	}
	wanted, err := p.apply(before)
	if err != nil {
		return nil, err
	}
	change, sent := p.data, p.data
	if p.kind == types.JSONPatchType {
		// What it comes to is sent as a merge patch, since simulated API servers take no other.
		// That holds whole lists, so it must apply only to the version that was read.
		change, err = jsonpatch.CreateMergePatch(before, wanted)
		if err != nil {
			return nil, err
		}
		lock := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, o.GetResourceVersion())
		sent, _ = jsonpatch.MergeMergePatches(change, lock) // Both are JSON objects.
	}
	options := metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}
	err = kube.RetryPastWebhooks(ctx, func() (err error) {
		stored, err = query.In(o.GetNamespace()).Patch(ctx, o.GetName(), types.MergePatchType, sent, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	return stored, checkKept(o, change, stored)
}

// checkKept makes sure that the server did not drop a merge patch, or its status, without a word.
func checkKept(o *unstructured.Unstructured, change []byte, stored *unstructured.Unstructured) error {
	if kube.IsSecret(o) {
		return nil // It has no status, and its stringData is stored under another name.
	}
	if keptNothing(o, change, stored) {
		return errors.New("the API server kept none of the change, as it does with a status")
	}
	var status struct {
		Status json.RawMessage `json:"status,omitempty"`
	}
	_ = json.Unmarshal(change, &status) // It is a JSON object.
	changeOfStatus, _ := json.Marshal(status)
	if keptNothing(o, changeOfStatus, stored) {
		return errors.New("the API server kept none of the change to the status")
	}
	return nil
}

// keptNothing holds if a change would do to the stored object just what it would have done before.
func keptNothing(o *unstructured.Unstructured, change []byte, stored *unstructured.Unstructured) bool {
	if !(patch{kind: types.MergePatchType, data: change}).changes(o) {
		return false
	}
	before, _ := o.MarshalJSON() // Both were read from JSON.
	after, _ := stored.MarshalJSON()
	undoing := func(object []byte) []byte {
		changed, _ := jsonpatch.MergePatch(object, change) // Both have been merged before.
		undo, _ := jsonpatch.CreateMergePatch(changed, object)
		return undo
	}
	return jsonpatch.Equal(undoing(before), undoing(after))
}
