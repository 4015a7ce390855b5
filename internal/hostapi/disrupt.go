package hostapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A ManagerAction is what the host does to a manager.
type ManagerAction string

// The actions.
const (
	StopManager       ManagerAction = "stop"
	UpgradeManager    ManagerAction = "upgrade"
	DenyRequests      ManagerAction = "deny"
	HoldWatch         ManagerAction = "hold-watch"
	CutFromManagement ManagerAction = "cut-from-management"
	CutFromWorkload   ManagerAction = "cut-from-workload"
)

// A ManagerFault is one action on one manager, for the sake of the scenario in a namespace.
type ManagerFault struct {
	ID     string
	Action ManagerAction
	// Manager is empty for requests that are denied to all.
	Manager, Namespace string
	// Resource is for DenyRequests and HoldWatch, and Verb for the first.
	Resource schema.GroupResource
	Verb     string
	// Endpoint is the workload cluster's, for CutFromWorkload.
	Endpoint string
}

// A Disrupter is a Cluster that can carry out faults on its managers.
type Disrupter interface {
	Disrupt(ctx context.Context, fault ManagerFault) (InForce, error)
}

// InForce is a fault that the host has injected.
type InForce struct {
	// AwaitProof blocks until the fault has had an effect.
	AwaitProof func(context.Context) error
	// Lift returns once the manager is as it was.
	Lift func(context.Context) error
}

// liftTimeout limits the lifting of a fault, which goes on even if its runner has gone.
const liftTimeout = 2 * time.Minute

// A Disruption is the runner's hold on a fault. The fault lasts no longer than its stream does.
type Disruption struct {
	host   *Host
	id     string
	hangUp context.CancelFunc
	// proved is closed when the host has said whether the fault had an effect, or has gone.
	proved   chan struct{}
	proofErr error
}

// Disrupt returns once a fault is in force.
func (h *Host) Disrupt(ctx context.Context, fault ManagerFault) (*Disruption, error) {
	encoded, err := json.Marshal(fault)
	if err != nil {
		return nil, err
	}
	lasting, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, hangUp)
	defer stop()
	stream, err := h.open(lasting, http.MethodPut, "/disruptions?fault="+url.QueryEscape(string(encoded)))
	if err != nil {
		hangUp()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	context.AfterFunc(lasting, func() { _ = stream.Close() })
	d := &Disruption{host: h, id: fault.ID, hangUp: hangUp, proved: make(chan struct{})}
	go func() {
		defer close(d.proved)
		var failure string
		d.proofErr = json.NewDecoder(stream).Decode(&failure)
		if failure != "" {
			d.proofErr = errors.New(failure)
		}
	}()
	return d, nil
}

// AwaitProof is the other side of InForce.AwaitProof.
func (d *Disruption) AwaitProof(ctx context.Context) error {
	select {
	case <-d.proved:
		return d.proofErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Lift is the other side of InForce.Lift.
func (d *Disruption) Lift(ctx context.Context) error {
	defer d.hangUp()
	_, err := d.host.call(ctx, http.MethodDelete, "/disruptions/"+url.PathEscape(d.id))
	return err
}

// disruptions serves the faults on managers.
type disruptions struct {
	Disrupter
	// lifts maps the ID of each fault in force to a func() error, which lifts it once.
	lifts sync.Map
}

func serveDisruptions(mux *http.ServeMux, disrupter Disrupter) {
	d := &disruptions{Disrupter: disrupter}
	mux.HandleFunc("PUT /disruptions", d.hold)
	mux.HandleFunc("DELETE /disruptions/{id}", func(w http.ResponseWriter, r *http.Request) {
		lift, inForce := d.lifts.Load(r.PathValue("id"))
		if !inForce {
			reply(w, "", errors.New("the fault ended early, with its connection to the host"))
			return
		}
		reply(w, "", lift.(func() error)())
	})
}

// hold keeps a fault in force for as long as the request lasts. Its one line says how the proof went.
func (d *disruptions) hold(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	var fault ManagerFault
	if err := json.Unmarshal([]byte(r.URL.Query().Get("fault")), &fault); err != nil {
		reply(w, "", fmt.Errorf("reading the fault: %w", err))
		return
	}
	inForce, err := d.Disrupt(ctx, fault)
	if err != nil {
		reply(w, "", err)
		return
	}
	lift := sync.OnceValue(func() error {
		lifting, cancel := context.WithTimeout(context.WithoutCancel(ctx), liftTimeout)
		defer cancel()
		return inForce.Lift(lifting)
	})
	d.lifts.Store(fault.ID, lift)
	defer d.lifts.Delete(fault.ID)

	// If the runner has gone, the context says so.
	stream := http.NewResponseController(w)
	_ = stream.Flush()
	failure := ""
	if err := inForce.AwaitProof(ctx); err != nil {
		failure = err.Error()
	}
	_ = json.NewEncoder(w).Encode(failure)
	_ = stream.Flush()
	<-ctx.Done()
	_ = lift()
}
