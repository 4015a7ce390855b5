package fake

import (
	"maps"
	"net/http"
	"slices"
)

type volume struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (c *Cloud) routeVolumes() {
	c.routes.HandleFunc("POST /v2/volumes", c.createVolume)
	c.routes.HandleFunc("DELETE /v2/volumes/{id}", c.deleteVolume)
	c.routes.HandleFunc("GET /v2/volumes", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, "volumes", c.volumesNamed(r.URL.Query().Get("name")))
	})
}

// volumesNamed returns all for an empty name. The fake has one region.
func (c *Cloud) volumesNamed(name string) []volume {
	found := []volume{}
	for _, id := range slices.Sorted(maps.Keys(c.volumes)) {
		if v := c.volumes[id]; name == "" || v.Name == name {
			found = append(found, *v)
		}
	}
	return found
}

func (c *Cloud) createVolume(w http.ResponseWriter, r *http.Request) {
	v, ok := decode[volume](w, r)
	if !ok {
		return
	}
	if len(c.volumesNamed(v.Name)) > 0 {
		fail(w, http.StatusConflict, "a volume has that name already")
		return
	}
	v.ID = uuid(c.nextID())
	c.volumes[v.ID] = &v
	reply(w, http.StatusCreated, "volume", v)
}

func (c *Cloud) deleteVolume(w http.ResponseWriter, r *http.Request) {
	for _, d := range c.droplets {
		if slices.Contains(d.VolumeIDs, r.PathValue("id")) {
			fail(w, http.StatusConflict, "the volume is attached to a droplet")
			return
		}
	}
	deleteFrom(c.volumes)(w, r)
}
