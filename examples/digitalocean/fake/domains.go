package fake

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// A record is a DNS record. A domain exists as soon as a call names it.
type record struct {
	ID   int    `json:"id"`
	Type string `json:"type"`
	Name string `json:"name"`
	Data string `json:"data"`

	domain string
}

type domain struct {
	Name string `json:"name"`
}

func (c *Cloud) routeDomains() {
	c.routes.HandleFunc("GET /v2/domains", c.listDomains)
	c.routes.HandleFunc("GET /v2/domains/{domain}/records", c.listRecords)
	c.routes.HandleFunc("POST /v2/domains/{domain}/records", c.createRecord)
	c.routes.HandleFunc("PUT /v2/domains/{domain}/records/{id}", c.editRecord)
	c.routes.HandleFunc("DELETE /v2/domains/{domain}/records/{id}", deleteFrom(c.records))
}

func (c *Cloud) listDomains(w http.ResponseWriter, _ *http.Request) {
	domains := []domain{}
	for _, id := range slices.Sorted(maps.Keys(c.records)) {
		if d := (domain{Name: c.records[id].domain}); !slices.Contains(domains, d) {
			domains = append(domains, d)
		}
	}
	reply(w, http.StatusOK, "domains", domains)
}

// listRecords takes the full name in its query, though a record holds only the part before the domain.
func (c *Cloud) listRecords(w http.ResponseWriter, r *http.Request) {
	wantedType := r.URL.Query().Get("type")
	wantedName := r.URL.Query().Get("name")
	found := []record{}
	for _, id := range slices.Sorted(maps.Keys(c.records)) {
		record := c.records[id]
		typeFits := wantedType == "" || wantedType == record.Type
		nameFits := wantedName == "" || wantedName == record.Name+"."+record.domain
		if record.domain == r.PathValue("domain") && typeFits && nameFits {
			found = append(found, *record)
		}
	}
	reply(w, http.StatusOK, "domain_records", found)
}

func (c *Cloud) createRecord(w http.ResponseWriter, r *http.Request) {
	created, ok := decode[record](w, r)
	if !ok {
		return
	}
	created.ID = c.nextID()
	created.domain = r.PathValue("domain")
	c.records[strconv.Itoa(created.ID)] = &created
	reply(w, http.StatusCreated, "domain_record", created)
}

func (c *Cloud) editRecord(w http.ResponseWriter, r *http.Request) {
	edit, ok := decode[record](w, r)
	if !ok {
		return
	}
	if existing := find(w, r, c.records); existing != nil {
		existing.Data = edit.Data
		reply(w, http.StatusOK, "domain_record", *existing)
	}
}
