package profile

import (
	"context"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
)

func TestAnInventoryInGoHasALimitToo(t *testing.T) {
	for count, wantRefused := range map[int]bool{100_000: false, 100_001: true} {
		inventory := func(context.Context) ([]chaos.Resource, error) {
			return make([]chaos.Resource, count), nil
		}
		p := &Profile{Name: "mine", Inventory: inventory}
		prepared, err := p.Prepare(Overrides{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, err = prepared.List(t.Context())
		refused := err != nil && strings.Contains(err.Error(), "over the limit")
		if refused != wantRefused {
			t.Errorf("%d resources: got %v", count, err)
		}
	}
}
