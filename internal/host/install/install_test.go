package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
)

func TestStepsStopAtTheOneThatFails(t *testing.T) {
	full := errors.New("the disk is full")
	succeed := func(context.Context) error { return nil }
	var progress []string
	err := RunSteps(t.Context(), func(m hostapi.Message) { progress = append(progress, m.Progress) },
		Step{Doing: "one", Do: succeed},
		Step{Doing: "two", Do: func(context.Context) error { return full }},
		Step{Doing: "three", Do: succeed},
	)
	if !errors.Is(err, full) || err.Error() != "two: the disk is full" {
		t.Errorf("got %v", err)
	}
	if !slices.Equal(progress, []string{"one", "two"}) {
		t.Errorf("it reported %q", progress)
	}
}

func TestWebhookClientConfigsAreEditedInPlace(t *testing.T) {
	for body, want := range map[string]int{
		"webhooks: [{clientConfig: {}}, {name: none}, {clientConfig: {}}]": 2,
		"spec: {conversion: {webhook: {clientConfig: {}}}}":                1,
		"spec: {conversion: {strategy: None}}":                             0,
	} {
		objects, err := kube.Parse([]byte("apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n" + body))
		if err != nil {
			t.Fatal(err)
		}
		for _, config := range WebhookClientConfigs(objects[0]) {
			config["url"] = "edited"
		}
		if got := fmt.Sprint(objects[0].Object); strings.Count(got, "edited") != want {
			t.Errorf("got %s, want %d edits", got, want)
		}
	}
}
