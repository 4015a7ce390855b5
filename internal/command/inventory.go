package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
)

// ErrTooLarge marks an inventory that is past a limit.
var ErrTooLarge = errors.New("the inventory is too large")

// Inventory runs the command in a folder and reads a JSON list of resources from its output.
func (c Command) Inventory(dir string) func(context.Context) ([]chaos.Resource, error) {
	return func(ctx context.Context) ([]chaos.Resource, error) {
		out, err := c.Output(ctx, dir, nil)
		if errors.Is(err, errOutputTooLarge) {
			return nil, fmt.Errorf("%w: %w", ErrTooLarge, err)
		}
		if err != nil {
			return nil, err
		}
		return decodeResources(c.Command[0], out)
	}
}

func decodeResources(program string, data []byte) ([]chaos.Resource, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // A misspelt "cluster" would hide every leak.
	var resources []chaos.Resource
	err := decoder.Decode(&resources)
	isOneList := err == nil && resources != nil && !decoder.More()
	if !isOneList {
		return nil, errors.Join(fmt.Errorf("%s must print one JSON list, and [] for no resources", program), err)
	}
	for i, r := range resources {
		if r.Kind == "" || r.ID == "" {
			return nil, fmt.Errorf("%s printed a resource, number %d, with no kind or id", program, i+1)
		}
	}
	return resources, nil
}
