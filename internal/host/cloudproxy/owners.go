package cloudproxy

import (
	"regexp"
	"slices"
	"strings"
)

// shared is the owner of an ID that came up for several clusters, such as that of an image.
const shared = "*"

var (
	// token matches what could be an ID, in a call's text.
	token  = regexp.MustCompile(`[a-z0-9][a-z0-9_-]*`)
	number = regexp.MustCompile(`^[0-9]+$`)
)

// owners knows whose a call is.
type owners struct {
	clusters []string
	// byID maps what idsIn returns to clusters.
	byID map[string]string
}

func newOwners() owners { return owners{byID: map[string]string{}} }

func (o *owners) announce(cluster string) {
	if !slices.Contains(o.clusters, cluster) {
		o.clusters = append(o.clusters, cluster)
	}
}

func (o *owners) learn(cluster string, ids []string) {
	for _, id := range ids {
		owner, known := o.byID[id]
		// A cloud may give the short ID of a deleted resource to a new one.
		if !known || isScoped(id) {
			o.byID[id] = cluster
		} else if owner != cluster {
			o.byID[id] = shared
		}
	}
}

// ownerOf goes by a cluster's name in the call, and else by the IDs in it. It returns "" if they do not agree.
func (o *owners) ownerOf(c *call) string {
	if cluster := o.namedIn(c.text); cluster != "" {
		return cluster
	}
	var inPath []string
	segments := c.segments()
	for i := 1; i < len(segments); i++ {
		inPath = append(inPath, scoped(segments[i-1], segments[i]))
	}
	if cluster := o.onlyOwnerOf(inPath); cluster != "" {
		return cluster
	}
	return o.onlyOwnerOf(token.FindAllString(c.text, -1))
}

// namedIn prefers the longest name, since one cluster's can be part of another's.
func (o *owners) namedIn(text string) string {
	var longest string
	for _, cluster := range o.clusters {
		if len(cluster) > len(longest) && strings.Contains(text, cluster) {
			longest = cluster
		}
	}
	return longest
}

func (o *owners) onlyOwnerOf(ids []string) string {
	var only string
	for _, id := range ids {
		owner := o.byID[id]
		if owner == "" || owner == shared {
			continue
		}
		if only != "" && only != owner {
			return ""
		}
		only = owner
	}
	return only
}

// nameOf returns a pattern that the call fits, and that is the same in every run.
func (o *owners) nameOf(c *call) string {
	segments := c.segments()
	general := slices.Clone(segments)
	for i, segment := range segments {
		segment = strings.ToLower(segment)
		isLearnt := i > 0 && o.byID[scoped(segments[i-1], segment)] != ""
		isOdd := strings.ContainsAny(segment, `{}[]\`)
		if isLearnt || isOdd || number.MatchString(segment) || isUnique(segment) || o.namedIn(segment) != "" {
			general[i] = "*"
		}
	}
	return strings.TrimSpace(c.method + " /" + strings.Join(general, "/") + " " + c.operation)
}
