// Package fake is a fake of the few DigitalOcean calls that Cluster API's provider makes. It keeps all in memory.
package fake

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"time"
)

// A Cloud is an http.Handler for the API.
type Cloud struct {
	// provisionTime is how long a droplet or a load balancer stays "new".
	provisionTime time.Duration
	routes        *http.ServeMux

	// mu is held for a whole call.
	mu        sync.Mutex
	lastID    int
	droplets  map[string]*droplet
	balancers map[string]*loadBalancer
	volumes   map[string]*volume
	records   map[string]*record
}

// New returns an empty cloud.
func New(provisionTime time.Duration) *Cloud {
	c := &Cloud{
		provisionTime: provisionTime,
		routes:        http.NewServeMux(),
		droplets:      map[string]*droplet{},
		balancers:     map[string]*loadBalancer{},
		volumes:       map[string]*volume{},
		records:       map[string]*record{},
	}
	c.routeDroplets()
	c.routeLoadBalancers()
	c.routeVolumes()
	c.routeDomains()
	c.routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		// A 404 would read as "it has gone".
		fail(w, http.StatusNotImplemented, "the fake does not have "+r.Method+" "+r.URL.Path)
	})
	return c
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ") {
		fail(w, http.StatusUnauthorized, "the call has no token")
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.routes.ServeHTTP(w, r)
}

// nextID never repeats, and so neither do the addresses that are made from it.
func (c *Cloud) nextID() int {
	c.lastID++
	return c.lastID
}

func (c *Cloud) isProvisioned(created time.Time) bool { return time.Since(created) >= c.provisionTime }

// decode reads a request's body. If that fails it has replied.
func decode[T any](w http.ResponseWriter, r *http.Request) (request T, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return request, false
	}
	return request, true
}

// find returns the resource whose ID is in the path. If there is none it has replied.
func find[T any](w http.ResponseWriter, r *http.Request, resources map[string]*T) *T {
	resource := resources[r.PathValue("id")]
	if resource == nil {
		fail(w, http.StatusNotFound, "there is no such resource")
	}
	return resource
}

// deleteFrom returns the handler that deletes the resource whose ID is in the path.
func deleteFrom[T any](resources map[string]*T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if find(w, r, resources) != nil {
			delete(resources, r.PathValue("id"))
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

// reply sends a value under a key, as the API wraps every answer. A list is always one page.
func reply[T any](w http.ResponseWriter, status int, key string, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]T{key: value})
}

func fail(w http.ResponseWriter, status int, message string) { reply(w, status, "message", message) }
