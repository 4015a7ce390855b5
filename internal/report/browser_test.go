package report_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

type rendering struct {
	Dark     bool
	Contrast float64
	Active   int
	Sections map[string]struct {
		Verdict, Blockers, Behind, Text           string
		Lanes, Faults, Bands, PastBound, Overlaps int
	}
}

// render has Chromium lay out the report in a folder, and returns what testdata/probe.html measured.
func render(t *testing.T, dir string, dark bool) rendering {
	t.Helper()
	chosen := os.Getenv("CAPSIZE_CHROMIUM")
	chromium, err := exec.LookPath(cmp.Or(chosen, "chromium"))
	if err != nil && chosen == "" {
		t.Skip("chromium is not on PATH, and CAPSIZE_CHROMIUM names no other")
	}
	must(t, err)
	writeFile(t, filepath.Join(dir, "probe.html"), readFile(t, filepath.Join("testdata", "probe.html")))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()

	colorScheme := "1"
	if dark {
		colorScheme = "0"
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
		"--user-data-dir=" + t.TempDir(),
		"--blink-settings=preferredColorScheme=" + colorScheme,
		"--dump-dom", server.URL + "/probe.html",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // As root it will not start otherwise.
	}
	out, err := process.Output(process.Command(t.Context(), chromium, args...))
	must(t, err)

	_, encoded, _ := strings.Cut(string(out), `<pre id="out">`)
	encoded, _, _ = strings.Cut(encoded, "</pre>")
	decoded, err := url.PathUnescape(encoded)
	must(t, err)
	var measured rendering
	must(t, json.Unmarshal([]byte(decoded), &measured))
	return measured
}

func TestThePageInABrowser(t *testing.T) {
	const hostile = `</pre></title><img src=x><script>alert(1)</script>`
	dir := saved(t, "pass", "outage", "hang")
	record := filepath.Join(dir, "hang", timeline.File)
	replace(t, record, "failed to retrieve", hostile, -1)
	replace(t, record, `"kind":"KubeadmConfig",`, `"kind":"<img src=x>",`, -1)
	merged, err := report.Merge(dir, dir)
	must(t, err)
	must(t, merged.Write(dir))

	oneMachine := regexp.MustCompile(`^Machine c-[a-z0-9-]+$`)
	for _, dark := range []bool{false, true} {
		page := render(t, dir, dark)
		pass := page.Sections["teardown/clean/plain"]
		outage := page.Sections["endpoint/deleted"]
		hang := page.Sections["order/orphaned-machine"]
		for what, holds := range map[string]bool{
			"follows the colour scheme, legibly": page.Dark == dark && page.Contrast >= 4.5,
			"loads and runs nothing":             page.Active == 0 && strings.Contains(hang.Text, hostile),
			"gives verdicts as words":            pass.Verdict == "✓ pass" && hang.Verdict == "▲ known",
			"has a lane for each object":         pass.Lanes > 15 && pass.Overlaps+outage.Overlaps+hang.Overlaps == 0,
			"shows a pass within its bound":      pass.PastBound == 0 && pass.Blockers == "",
			"shows no fault in a pass":           pass.Bands+pass.Faults == 0,
			"shows an outage as a band":          outage.Bands == 1 && outage.Faults == 1,
			"shows a hang reach its bound":       hang.PastBound == 2 && hang.Faults == 1,
			"highlights the blocker alone":       oneMachine.MatchString(hang.Blockers),
			"has objects a click away":           strings.Contains(hang.Behind, "held by machine.cluster.x-k8s.io"),
			"has resources a click away":         strings.Contains(hang.Behind, "in the inventory"),
			"has logs a click away":              strings.Contains(hang.Behind, "Reconciler error"),
		} {
			if !holds {
				t.Errorf("dark %t: the page no longer %s", dark, what)
			}
		}
	}
}
