package faults

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// The parameters of a fault at a call to the cloud.
const (
	CallParam   = "call"
	NthParam    = "nth"
	timesParam  = "times"
	statusParam = "status"
)

// AtCall has the cloud proxy take one of its actions at the calls that fit a pattern. The fault has the action's name.
func AtCall(action hostapi.CallAction) Definition {
	definition := leftToProvider(string(action), "reach its cloud's calls, for want of a cloudProxy")
	definition.WasFreeName = true
	definition.Params = map[string][]string{CallParam: nil, NthParam: nil, timesParam: nil}
	if action == hostapi.FailCall {
		definition.Params[statusParam] = nil
	}
	definition.Validate = func(params map[string]string) error {
		_, err := CallRule(action, params)
		return err
	}
	return definition
}

// CallRule reads the parameters of a fault at a call.
func CallRule(action hostapi.CallAction, params map[string]string) (hostapi.CallRule, error) {
	rule := hostapi.CallRule{Action: action, Call: hostapi.CallPattern(params[CallParam])}
	if rule.Call == "" {
		return rule, errors.New(`call is required, as in with: {call: POST /v2/servers}`)
	}
	if err := rule.Call.Validate(); err != nil {
		return rule, yamlfile.At(err, CallParam)
	}
	const most = 1_000_000
	var statusErr, nthErr, timesErr error
	rule.Status, statusErr = numberParam(params, statusParam, http.StatusServiceUnavailable, 400, 599)
	rule.Nth, nthErr = numberParam(params, NthParam, 1, 1, most)
	if params[timesParam] != "every" {
		rule.Times, timesErr = numberParam(params, timesParam, 1, 1, most)
	}
	if timesErr != nil {
		wrong := fmt.Errorf(`times is %q; want a number from 1, or "every"`, params[timesParam])
		timesErr = yamlfile.At(wrong, timesParam)
	}
	return rule, yamlfile.First(statusErr, nthErr, timesErr)
}

func numberParam(params map[string]string, name string, byDefault, least, most int) (int, error) {
	text, given := params[name]
	if !given {
		return byDefault, nil
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < least || value > most {
		return 0, yamlfile.At(fmt.Errorf("%s is %q; want a number from %d to %d", name, text, least, most), name)
	}
	return value, nil
}
