package check

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An Outage is a stretch in which an endpoint that had answered did not, before teardown.
type Outage struct {
	Address        string
	From, Length   time.Duration
	Recovered      bool
	AddressChanged bool
}

func outages(t *timeline.Timeline) []Outage {
	var all []Outage
	for _, cluster := range t.Clusters {
		all = append(all, outagesOf(t, cluster)...)
	}
	return all
}

func outagesOf(t *timeline.Timeline, cluster string) []Outage {
	var found []Outage
	var answeredAt string
	var ongoing bool
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if startsOver(e) {
			answeredAt = ""
			ongoing = false
		}
		if e.Probe == nil || e.Probe.Cluster != cluster || clusterGone(s, cluster) {
			return
		}
		up := e.Probe.Error == ""
		wentDown := !up && !ongoing && answeredAt != ""
		if wentDown && !tearingDown(s) {
			found = append(found, Outage{Address: answeredAt, From: e.At})
			ongoing = true
		}
		if ongoing {
			outage := &found[len(found)-1]
			outage.Length = e.At - outage.From
			outage.Recovered = up
			outage.AddressChanged = outage.AddressChanged || hasOtherAddress(s, cluster, outage.Address)
		}
		if up {
			answeredAt = e.Probe.Address
			ongoing = false
		}
	})
	return found
}

func clusterGone(s *timeline.State, name string) bool {
	return slices.ContainsFunc(s.InRole(chaos.Cluster), func(cluster *timeline.Tracked) bool {
		return cluster.Name == name && cluster.Gone
	})
}

func hasOtherAddress(s *timeline.State, cluster, address string) bool {
	return slices.ContainsFunc(endpointHolders(s), func(holder *timeline.Tracked) bool {
		return holder.Cluster == cluster && holder.Endpoint != "" && holder.Endpoint != address
	})
}
