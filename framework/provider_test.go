package framework

import (
	"context"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
)

func TestAnInventoryInGoHasALimitToo(t *testing.T) {
	for count, refused := range map[int]bool{100_000: false, 100_001: true} {
		p := &Provider{Name: "mine", Inventory: func(context.Context) ([]chaos.Resource, error) { return make([]chaos.Resource, count), nil }}
		prepared, err := p.prepare(Config{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, err = prepared.List(t.Context())
		if got := err != nil && strings.Contains(err.Error(), "over the limit"); got != refused {
			t.Errorf("%d resources: got %v", count, err)
		}
	}
}
