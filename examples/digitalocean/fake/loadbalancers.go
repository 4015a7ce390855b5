package fake

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

type loadBalancer struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	IP     string `json:"ip"`
	// Tag selects the droplets behind it.
	Tag             string           `json:"tag"`
	ForwardingRules []forwardingRule `json:"forwarding_rules"`

	created time.Time
}

type forwardingRule struct {
	EntryPort  int `json:"entry_port"`
	TargetPort int `json:"target_port"`
}

func (c *Cloud) routeLoadBalancers() {
	c.routes.HandleFunc("POST /v2/load_balancers", c.createLoadBalancer)
	c.routes.HandleFunc("DELETE /v2/load_balancers/{id}", deleteFrom(c.balancers))
	c.routes.HandleFunc("GET /v2/load_balancers/{id}", func(w http.ResponseWriter, r *http.Request) {
		if b := find(w, r, c.balancers); b != nil {
			reply(w, http.StatusOK, "load_balancer", c.loadBalancerNow(b))
		}
	})
	c.routes.HandleFunc("GET /v2/load_balancers", func(w http.ResponseWriter, _ *http.Request) {
		all := []loadBalancer{}
		for _, id := range slices.Sorted(maps.Keys(c.balancers)) {
			all = append(all, c.loadBalancerNow(c.balancers[id]))
		}
		reply(w, http.StatusOK, "load_balancers", all)
	})
}

func (c *Cloud) createLoadBalancer(w http.ResponseWriter, r *http.Request) {
	b, ok := decode[loadBalancer](w, r)
	if !ok {
		return
	}
	if len(b.ForwardingRules) == 0 {
		fail(w, http.StatusUnprocessableEntity, "a load balancer needs a forwarding rule")
		return
	}
	n := c.nextID()
	b.ID = uuid(n)
	b.IP = address("127.80", n)
	b.created = time.Now()
	c.balancers[b.ID] = &b
	reply(w, http.StatusAccepted, "load_balancer", c.loadBalancerNow(&b))
}

// loadBalancerNow has no address until it is active.
func (c *Cloud) loadBalancerNow(b *loadBalancer) loadBalancer {
	now := *b
	now.Status = "active"
	if !c.isProvisioned(b.created) {
		now.Status = "new"
		now.IP = ""
	}
	return now
}

func uuid(n int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", n) }
