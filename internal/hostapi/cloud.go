package hostapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
)

// A CloudProxy stands between a profile's managers and their cloud's HTTP API, as the profile gives it.
type CloudProxy struct {
	// Upstream is a helper's name or a URL. Nothing is forwarded anywhere else.
	Upstream string `yaml:"upstream"`
	// Exports are variables that lead the managers to the proxy by a base URL.
	Exports map[string]string `yaml:"exports"`
	// Hosts are globs for the names that the managers reach through HTTPS_PROXY.
	Hosts []string `yaml:"hosts"`
	// CreateMachine is the call that creates a machine.
	CreateMachine string `yaml:"createMachine"`
	// Sessions means that a client can log in again for a new token.
	Sessions bool `yaml:"sessions"`
}

// A CallAction is what the cloud proxy does to a call.
type CallAction string

// The actions. Scenarios know the first three as faults of the same names.
const (
	FailCall      CallAction = "fail-call"
	LoseCallReply CallAction = "lose-call-reply"
	HoldCall      CallAction = "hold-call"
	// DropCall closes the connection before the cloud hears of the call.
	DropCall CallAction = "drop-call"
	// ExpireSession refuses the credential of the first call that it meets, and no other.
	ExpireSession CallAction = "expire-session"
)

// A CallRule has the cloud proxy take an action at some of one cluster's calls.
type CallRule struct {
	// ID tells apart rules that are otherwise alike.
	ID      string
	Cluster string
	Action  CallAction
	Call    CallPattern
	// Status is that of FailCall's reply.
	Status int
	// The rule starts at the Nth call that fits, counted from 1, and acts Times times. With 0 it goes on until lifted.
	Nth, Times int
}

// A CallReport says what a rule has met.
type CallReport struct {
	Hits int
	// Unattributed counts the calls that fitted, and of which the proxy could not tell whose they were.
	Unattributed int
}

// A CloudInterceptor is a running cloud proxy.
type CloudInterceptor interface {
	AddRule(rule CallRule)
	Report(id string) CallReport
	// LiftRule returns once the calls that the rule held have been carried out. Given no ID, it lifts each rule
	// of that cluster and action.
	LiftRule(rule CallRule)
	// Calls names a cluster's calls, in order.
	Calls(cluster string) []string
}

// AddCallRule puts a rule in force.
func (h *Host) AddCallRule(ctx context.Context, rule CallRule) error {
	return h.sendCallRule(ctx, http.MethodPut, rule)
}

// LiftCallRule is the other side of CloudInterceptor.LiftRule.
func (h *Host) LiftCallRule(ctx context.Context, rule CallRule) error {
	return h.sendCallRule(ctx, http.MethodDelete, rule)
}

func (h *Host) sendCallRule(ctx context.Context, method string, rule CallRule) error {
	encoded, err := json.Marshal(rule)
	if err != nil {
		return err
	}
	_, err = h.call(ctx, method, "/cloud/rules?rule="+url.QueryEscape(string(encoded)))
	return err
}

// CallReport says what a rule in force has met.
func (h *Host) CallReport(ctx context.Context, id string) (CallReport, error) {
	return getJSON[CallReport](ctx, h, "/cloud/reports/"+url.PathEscape(id))
}

// Calls names the calls that a cluster has made to the cloud, in order.
func (h *Host) Calls(ctx context.Context, cluster string) ([]string, error) {
	return getJSON[[]string](ctx, h, "/cloud/calls/"+url.PathEscape(cluster))
}

// serveCloud takes nil for a host with no cloud proxy.
func serveCloud(mux *http.ServeMux, cloud CloudInterceptor) {
	if cloud == nil {
		mux.HandleFunc("/cloud/", func(w http.ResponseWriter, _ *http.Request) {
			reply(w, "", errors.New("this management cluster was started with no cloudProxy"))
		})
		return
	}
	mux.HandleFunc("PUT /cloud/rules", withCallRule(cloud.AddRule))
	mux.HandleFunc("DELETE /cloud/rules", withCallRule(cloud.LiftRule))
	mux.HandleFunc("GET /cloud/reports/{id}", func(w http.ResponseWriter, r *http.Request) {
		replyJSON(w, cloud.Report(r.PathValue("id")))
	})
	mux.HandleFunc("GET /cloud/calls/{cluster}", func(w http.ResponseWriter, r *http.Request) {
		replyJSON(w, cloud.Calls(r.PathValue("cluster")))
	})
}

func withCallRule(do func(CallRule)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var rule CallRule
		if err := json.Unmarshal([]byte(r.URL.Query().Get("rule")), &rule); err != nil {
			reply(w, "", err)
			return
		}
		do(rule)
	}
}
