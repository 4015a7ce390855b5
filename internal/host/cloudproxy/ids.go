package cloudproxy

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// uniqueLength is the length from which an ID is taken to mean one thing wherever it comes up.
const uniqueLength = 8

// idField matches a field of JSON, or an element of XML, whose name ends as an ID's does.
var idField = regexp.MustCompile(`["<][\w-]*(?:id|arn)(?:"\s*:\s*"?|>)([\w.:/-]+)`)

func isUnique(id string) bool {
	return len(id) >= uniqueLength && strings.ContainsAny(id, "0123456789")
}

// scoped joins an ID to its collection, since a server and a network can both be number 1.
// It makes one word of "load_balancer" in a reply and "load-balancers" in a path.
func scoped(collection, id string) string {
	word := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(collection))
	return strings.TrimSuffix(word, "s") + "/" + strings.ToLower(id)
}

func isScoped(id string) bool { return strings.Contains(id, "/") }

// idsIn returns the IDs of what a call made, from its reply.
func idsIn(c *call, header http.Header, body []byte) []string {
	ids := scopedIDs(path.Base(c.path), body)
	text := strings.ToLower(string(body))
	var values []string
	for _, match := range idField.FindAllStringSubmatch(text, -1) {
		values = append(values, match[1])
	}
	if location, err := url.Parse(header.Get("Location")); err == nil && location.Path != "" {
		ids = append(ids, scoped(path.Base(path.Dir(location.Path)), path.Base(location.Path)))
		values = append(values, strings.ToLower(location.Path))
	}
	for _, candidate := range token.FindAllString(strings.Join(values, " "), -1) {
		// What the call named itself was there before it.
		if isUnique(candidate) && !strings.Contains(c.text, candidate) {
			ids = append(ids, candidate)
		}
	}
	return ids
}

// scopedIDs reads a JSON reply that is the new resource, or that has resources as its fields.
func scopedIDs(collection string, body []byte) []string {
	if id := idOf(body); id != "" {
		return []string{scoped(collection, id)}
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return nil
	}
	var ids, bare []string
	for name, value := range fields {
		var resources []json.RawMessage
		if json.Unmarshal(value, &resources) != nil {
			resources = []json.RawMessage{value}
		}
		for _, resource := range resources {
			if id := idOf(resource); id != "" {
				ids = append(ids, scoped(name, id))
				bare = append(bare, id)
			}
		}
	}
	// The only resource is the new one, even under a name such as "data".
	if len(bare) == 1 {
		ids = append(ids, scoped(collection, bare[0]))
	}
	return ids
}

// idOf returns the id of a JSON object, which may be a number, or "" if it has none.
func idOf(object []byte) string {
	var resource struct {
		ID json.RawMessage `json:"id"`
	}
	if json.Unmarshal(object, &resource) != nil {
		return ""
	}
	return strings.Trim(string(resource.ID), `"`)
}
