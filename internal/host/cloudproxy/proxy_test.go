package cloudproxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

// A fixture is a proxy in front of a cloud that echoes the header X-Reply.
type fixture struct {
	*testing.T
	*Proxy
	url       string
	authority pki.Pair

	mu sync.Mutex
	// heard holds the calls that reached the cloud.
	heard []string
	log   strings.Builder
}

func start(t *testing.T) *fixture {
	f := &fixture{T: t}
	cloud := httptest.NewServer(http.HandlerFunc(f.serveCloud))
	t.Cleanup(cloud.Close)
	upstream, _ := url.Parse(cloud.URL)
	logger := funcr.New(func(_, line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.log.WriteString(line)
	}, funcr.Options{})
	f.Proxy = New(Options{Upstream: upstream, Hosts: []string{"*.cloud.test"}, Logger: logger})
	f.Announce("c-one")
	f.Announce("c-one-2")
	f.Announce("c-two")

	var err error
	f.authority, err = pki.NewAuthority("test")
	f.check(err)
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	f.check(err)
	f.url = "http://" + listener.Addr().String()
	f.check(f.Start(t.Context(), listener, f.authority))
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) serveCloud(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	f.mu.Lock()
	f.heard = append(f.heard, fmt.Sprint(r.Method, " ", r.Host, r.URL.Path, " ", len(body)))
	f.mu.Unlock()
	reply := r.Header.Get("X-Reply")
	if location, found := strings.CutPrefix(reply, "Location: "); found {
		w.Header().Set("Location", location)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	compressed := gzip.NewWriter(w)
	_, _ = io.WriteString(compressed, reply)
	_ = compressed.Close()
}

func (f *fixture) heardCalls() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.heard)
}

// send makes a call, given as "METHOD PATH BODY", with headers in pairs. It returns the status, or 0 for no reply.
func (f *fixture) send(call string, headers ...string) int {
	status, _ := f.sendWith(f.Context(), &http.Transport{DisableKeepAlives: true}, f.url, call, headers...)
	return status
}

func (f *fixture) sendWith(
	ctx context.Context, transport *http.Transport, base, call string, headers ...string,
) (int, error) {
	words := strings.SplitN(call+" ", " ", 3)
	request, err := http.NewRequestWithContext(ctx, words[0], base+words[1], bytes.NewBufferString(words[2]))
	if err != nil {
		return 0, err
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

func (f *fixture) expectStatuses(call string, want ...int) {
	f.Helper()
	var got []int
	for range want {
		got = append(got, f.send(call))
	}
	if !slices.Equal(got, want) {
		f.Errorf("%s: got %v, want %v", call, got, want)
	}
}

func TestACallBelongsToTheClusterWhoseNameOrIDItHas(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for name, test := range map[string]struct{ reply, later, want string }{
		"a name in the query":  {`{}`, "GET /v2/servers?tag=k8s%3AC-ONE", "GET /v2/servers"},
		"a name in the path":   {`{}`, "DELETE /vms/c-one-md-x", "DELETE /vms/*"},
		"a longer name":        {`{}`, "DELETE /vms/c-one-2-md-x", ""},
		"a bare resource":      {`{"id": "x"}`, "DELETE /v2/servers/x", "DELETE /v2/servers/*"},
		"a wrapped resource":   {`{"data": {"id": 7}}`, "POST /v2/servers/7/stop", "POST /v2/servers/*/stop"},
		"its task":             {`{"task": {"id": 3}, "server": {"id": 7}}`, "GET /v2/tasks/3", "GET /v2/tasks/*"},
		"not its task's ID":    {`{"action": {"id": 3}, "server": {"id": 7}}`, "GET /v2/servers/3", ""},
		"not its image's ID":   {`{"server": {"image": {"id": 3}, "id": 7}}`, "GET /v2/images/3", ""},
		"another collection":   {`{"server": {"id": 7}}`, "GET /v2/networks/7", ""},
		"a list":               {`{"servers": [{"id": 7}, {"id": 8}]}`, "GET /v2/servers/8", "GET /v2/servers/*"},
		"a Location":           {`Location: http://x/v2/tasks/5`, "GET /v2/tasks/5", "GET /v2/tasks/*"},
		"a long ID in XML":     {`<diskId>d-0abc1234</diskId>`, "POST / Action=Grow&Id=d-0abc1234", "POST / Grow"},
		"an ID it was given":   {`{"server": {"id": 7, "vpc_id": "vpc-00000001"}}`, "GET /vpcs/vpc-00000001", ""},
		"an ID that two share": {`{"server": {"id": 7, "image_id": "img-00000001"}}`, "GET /images/img-00000001", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			const othersReply = `{"server": {"id": 1, "image_id": "img-00000001"}}`
			f.send(`POST /v2/servers {"name": "c-two-md"}`, "X-Reply", othersReply)
			f.send(`POST /v2/servers {"name": "c-one-md", "vpc": "vpc-00000001"}`, "X-Reply", test.reply)
			f.send(test.later, "Content-Type", form)
			want := strings.TrimSuffix("POST /v2/servers, "+test.want, ", ")
			if got := strings.Join(f.Calls("c-one"), ", "); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			if got := f.Calls("c-two"); len(got) != 1 {
				t.Errorf("the other cluster has %q", got)
			}
		})
	}
}

func TestTheReplyToAReadTeachesNothing(t *testing.T) {
	f := start(t)
	f.send("GET /v2/servers?name=c-one", "X-Reply", `{"servers": [{"id": 7}]}`)
	f.send("DELETE /v2/servers/7")
	if got := f.Calls("c-one"); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestARuleMeetsOnlyItsClustersCallsThatFit(t *testing.T) {
	f := start(t)
	rule := hostapi.CallRule{
		ID: "1", Cluster: "c-one", Action: hostapi.FailCall, Call: "DELETE /vms/*", Status: 429, Nth: 2, Times: 2,
	}
	f.AddRule(rule)
	f.expectStatuses("DELETE /vms/c-two", 200, 200)
	f.expectStatuses("GET /vms/c-one", 200, 200)
	f.expectStatuses("DELETE /vms/c-one/disk", 200, 200)
	f.expectStatuses("DELETE /vms/nobodys", 200)
	f.expectStatuses("DELETE /vms/c-one", 200, 429, 429, 200)
	if got := f.Report("1"); got.Hits != 2 || got.Unattributed != 1 || len(f.heardCalls()) != 9 {
		t.Errorf("got %+v, and the cloud heard %q", got, f.heardCalls())
	}
}

func TestALostReplyIsCarriedOutAndItsIDIsFollowed(t *testing.T) {
	f := start(t)
	f.AddRule(hostapi.CallRule{Cluster: "c-one", Action: hostapi.LoseCallReply, Call: "POST /vms", Times: 1})
	if status := f.send("POST /vms c-one", "X-Reply", `{"id": 7}`); status != 0 || len(f.heardCalls()) != 1 {
		t.Errorf("got %d, and the cloud heard %q", status, f.heardCalls())
	}
	f.send("GET /vms/7")
	if got := f.Calls("c-one"); len(got) != 2 {
		t.Errorf("got %q", got)
	}
}

func TestAnOutageLeavesOtherRulesTheirProofAndEndsWithItsLift(t *testing.T) {
	f := start(t)
	outage := hostapi.CallRule{ID: "1", Cluster: "c-one", Action: hostapi.DropCall, Call: hostapi.AnyCall}
	f.AddRule(outage)
	f.AddRule(hostapi.CallRule{ID: "2", Cluster: "c-one", Action: hostapi.FailCall, Call: "*", Status: 500, Times: 1})
	f.expectStatuses("GET /vms/c-one", 0, 500, 0)
	outage.ID = "" // As `capsize clean` has it.
	f.LiftRule(outage)
	f.expectStatuses("GET /vms/c-one", 200)
	if heard := f.heardCalls(); len(heard) != 1 {
		t.Errorf("the cloud heard %q", heard)
	}
}

func TestAHeldCallIsCarriedOutAtItsLiftEvenIfItsClientHasGone(t *testing.T) {
	f := start(t)
	hold := hostapi.CallRule{ID: "1", Cluster: "c-one", Action: hostapi.HoldCall, Call: "POST /vms"}
	f.AddRule(hold)
	ctx, giveUp := context.WithCancel(t.Context())
	var client sync.WaitGroup
	client.Go(func() { _, _ = f.sendWith(ctx, &http.Transport{}, f.url, "POST /vms c-one") })
	isHeld := func(context.Context) (bool, error) { return f.Report("1").Hits == 1, nil }
	f.check(wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, isHeld))
	giveUp()
	client.Wait()
	if heard := f.heardCalls(); len(heard) != 0 {
		t.Errorf("the cloud heard %q before the lift", heard)
	}
	f.LiftRule(hold)
	if heard := f.heardCalls(); len(heard) != 1 || !strings.HasSuffix(heard[0], "/vms 6") {
		t.Errorf("the cloud heard %q by the end of the lift", heard)
	}
}

func TestAnExpiredSessionStaysExpired(t *testing.T) {
	f := start(t)
	f.AddRule(hostapi.CallRule{Cluster: "c-one", Action: hostapi.ExpireSession, Call: hostapi.AnyCall})
	var got []int
	for _, token := range []string{"old", "old", "new", "old"} {
		got = append(got, f.send("GET /vms/c-one", "X-Auth-Token", token))
	}
	if fmt.Sprint(got) != "[401 401 200 401]" {
		t.Errorf("got %v", got)
	}
}

func TestOnlyListedHostsAreReachedAndAllLeadToTheUpstream(t *testing.T) {
	f := start(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(f.authority.Cert)
	proxyURL, _ := url.Parse(f.url)
	transport := &http.Transport{Proxy: http.ProxyURL(proxyURL), TLSClientConfig: &tls.Config{RootCAs: roots}}
	f.AddRule(hostapi.CallRule{Cluster: "c-one", Action: hostapi.LoseCallReply, Call: "POST /vms", Times: 1})
	for _, test := range []struct{ base, want string }{
		{"https://api.cloud.test", "EOF"},
		{"https://api.cloud.test", "200 <nil>"},
		{"http://plain.cloud.test", "200 <nil>"},
		{"https://other.test", `cloudProxy.hosts does not list "other.test"`},
		{"http://other.test", "403 <nil>"},
	} {
		status, err := f.sendWith(t.Context(), transport, test.base, "POST /vms c-one")
		if got := fmt.Sprint(status, " ", err); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.base, got, test.want)
		}
	}
	const want = "[POST api.cloud.test/vms 6 POST api.cloud.test/vms 6 POST plain.cloud.test/vms 6]"
	if got := fmt.Sprint(f.heardCalls()); got != want {
		t.Errorf("the cloud heard %s", got)
	}
}

func TestALongBodyArrivesWhole(t *testing.T) {
	f := start(t)
	f.send("PUT /images " + strings.Repeat("x", 2*peekBytes))
	if heard := f.heardCalls(); len(heard) != 1 || !strings.HasSuffix(heard[0], fmt.Sprint(" ", 2*peekBytes+1)) {
		t.Errorf("the cloud heard %q", heard)
	}
}

func TestNoCredentialIsRecorded(t *testing.T) {
	f := start(t)
	f.AddRule(hostapi.CallRule{Cluster: "c-one", Action: hostapi.FailCall, Call: "*", Status: 500, Times: 1})
	for range 2 {
		f.send(`POST /tokens/hunter2hunter2?key=hunter2 {"c-one": "hunter2"}`,
			"Authorization", "Bearer hunter2", "X-Reply", `{"id": "hunter2"}`)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	recorded := fmt.Sprint(f.Calls("c-one"), f.log.String())
	if strings.Contains(recorded, "hunter2") || !strings.Contains(f.log.String(), "POST /tokens/*") {
		t.Errorf("got %s", recorded)
	}
}
