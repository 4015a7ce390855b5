package faults_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

func TestTheParametersOfAFaultAtACall(t *testing.T) {
	for want, params := range map[string]map[string]string{
		"Status:503 Nth:1 Times:1} <nil>": {"call": "POST /v2/servers"},
		"Status:429 Nth:2 Times:0} <nil>": {"call": "*", "status": "429", "nth": "2", "times": "every"},
		"call is required":                {},
		"want a number from 400 to 599":   {"call": "*", "status": "200"},
		`a number from 1, or "every"`:     {"call": "*", "times": "0"},
		"one * for each segment":          {"call": "GET /v2/**"},
		"must have no query":              {"call": "GET /servers?name=a"},
	} {
		rule, err := faults.CallRule(hostapi.FailCall, params)
		if got := fmt.Sprintf("%+v %v", rule, err); !strings.Contains(got, want) {
			t.Errorf("%v: got %s, want %s", params, got, want)
		}
	}
}
