package fake

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	firstDropletID = 300_000_000
	imageID        = 12345
	keyID          = 67890
)

type droplet struct {
	ID        int      `json:"id"`
	Name      string   `json:"name"`
	Status    string   `json:"status"`
	Tags      []string `json:"tags"`
	VolumeIDs []string `json:"volume_ids"`
	Networks  struct {
		V4 []network `json:"v4"`
	} `json:"networks"`

	created time.Time
}

type network struct {
	Type      string `json:"type"`
	IPAddress string `json:"ip_address"`
}

// A named is an image or an SSH key. The fake has one of each, under whatever name is asked for.
type named struct {
	ID          int    `json:"id"`
	Slug        string `json:"slug,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

func (c *Cloud) routeDroplets() {
	c.routes.HandleFunc("POST /v2/droplets", c.createDroplet)
	c.routes.HandleFunc("DELETE /v2/droplets/{id}", deleteFrom(c.droplets))
	c.routes.HandleFunc("GET /v2/droplets/{id}", func(w http.ResponseWriter, r *http.Request) {
		if d := find(w, r, c.droplets); d != nil {
			reply(w, http.StatusOK, "droplet", c.dropletNow(d))
		}
	})
	c.routes.HandleFunc("GET /v2/droplets", func(w http.ResponseWriter, _ *http.Request) {
		all := []droplet{}
		for _, id := range slices.Sorted(maps.Keys(c.droplets)) {
			all = append(all, c.dropletNow(c.droplets[id]))
		}
		reply(w, http.StatusOK, "droplets", all)
	})
	c.routes.HandleFunc("GET /v2/images/{slug}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, "image", named{ID: imageID, Slug: r.PathValue("slug")})
	})
	c.routes.HandleFunc("GET /v2/account/keys/{key}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, "ssh_key", named{ID: keyID, Fingerprint: r.PathValue("key")})
	})
}

// createDroplet lets two droplets have one name, as DigitalOcean does.
func (c *Cloud) createDroplet(w http.ResponseWriter, r *http.Request) {
	request, ok := decode[struct {
		Name    string
		Tags    []string
		Volumes []struct{ ID string }
	}](w, r)
	if !ok {
		return
	}
	n := c.nextID()
	d := &droplet{ID: firstDropletID + n, Name: request.Name, Tags: request.Tags, created: time.Now()}
	d.Networks.V4 = []network{
		{Type: "public", IPAddress: address("127.81", n)},
		{Type: "private", IPAddress: address("127.82", n)},
	}
	for _, attached := range request.Volumes {
		if c.volumes[attached.ID] == nil {
			fail(w, http.StatusUnprocessableEntity, "there is no volume "+attached.ID)
			return
		}
		d.VolumeIDs = append(d.VolumeIDs, attached.ID)
	}
	c.droplets[strconv.Itoa(d.ID)] = d
	reply(w, http.StatusAccepted, "droplet", c.dropletNow(d))
}

func (c *Cloud) dropletNow(d *droplet) droplet {
	now := *d
	now.Status = "new"
	if c.isProvisioned(d.created) {
		now.Status = "active"
	}
	return now
}

// address returns the nth address of a /16.
func address(prefix string, n int) string { return fmt.Sprintf("%s.%d.%d", prefix, n/250, 1+n%250) }
