package report_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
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

// probe loads the report beside itself, since the report allows no script, and measures what was laid out.
const probe = `<iframe src="report.html" width="1200" height="800"></iframe><pre id="out"></pre><script>
document.querySelector("iframe").onload = event => {
  const page = event.target.contentDocument, box = e => e.getBoundingClientRect();
  const shown = (root, selector) => [...root.querySelectorAll(selector)].filter(e => box(e).width + box(e).height > 0);
  const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3).map(v => (v / 255) ** 2.2).reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
  const paper = luminance(getComputedStyle(page.body).backgroundColor);
  const contrast = e => { const ink = luminance(getComputedStyle(e).color); return Math.max(ink / paper, paper / ink); };
  const result = {Dark: paper < .3, Contrast: Math.min(...[page.body, ...page.querySelectorAll("td a")].map(contrast)), Active: page.querySelectorAll("script, img, link").length, Sections: {}};
  for (const link of page.querySelectorAll("td a")) {
    const section = page.querySelector(link.getAttribute("href")), bound = shown(section, ".chart line.bound")[0], behind = [];
    for (const details of section.querySelectorAll("details:not(.result)")) {
      const before = box(details).height;
      details.querySelector("summary").click();
      if (box(details).height > before) behind.push(details.innerText);
    }
    result.Sections[link.closest("tr").firstChild.innerText] = {
      Verdict: link.innerText, Lanes: shown(section, ".lane").length, Faults: shown(section, ".mark.fault").length, Bands: shown(section, ".band").length,
      Blockers: shown(section, ".blocker .label").map(e => e.textContent).join(), Behind: behind.join(), Text: section.innerText,
      PastBound: bound ? shown(section, ".chart .deleting").filter(e => box(e).right >= box(bound).left - 2).length : -1,
      Overlaps: shown(section, ".label").filter(e => box(e).right > box(section.querySelector(".grid")).left).length};
  }
  out.textContent = encodeURIComponent(JSON.stringify(result));
};</script>`

type rendering struct {
	Dark     bool
	Contrast float64
	Active   int
	Sections map[string]struct {
		Verdict, Blockers, Behind, Text           string
		Lanes, Faults, Bands, PastBound, Overlaps int
	}
}

func render(t *testing.T, dir string, dark bool) (r rendering) {
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("CAPSIZE_CHROMIUM"), "chromium"))
	if err != nil && os.Getenv("CAPSIZE_CHROMIUM") == "" {
		t.Skip("chromium is not on PATH, and CAPSIZE_CHROMIUM names no other")
	}
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "probe.html"), []byte(probe), 0o600)))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--user-data-dir=" + t.TempDir(),
		"--blink-settings=preferredColorScheme=" + map[bool]string{true: "0", false: "1"}[dark], "--dump-dom", server.URL + "/probe.html"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // As root it will not start otherwise.
	}
	out, err := process.Output(process.Command(t.Context(), chromium, args...))
	_, encoded, _ := strings.Cut(string(out), `<pre id="out">`)
	encoded, _, _ = strings.Cut(encoded, "</pre>")
	decoded, decodeErr := url.PathUnescape(encoded)
	must(t, errors.Join(err, decodeErr, json.Unmarshal([]byte(decoded), &r)))
	return r
}

func TestThePageInABrowser(t *testing.T) {
	const hostile = `</pre></title><img src=x><script>alert(1)</script>`
	dir := saved(t, "pass", "outage", "hang")
	edit(t, filepath.Join(dir, "hang", timeline.File), func(data []byte) []byte {
		return bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("failed to retrieve"), []byte(hostile)), []byte(`"kind":"KubeadmConfig",`), []byte(`"kind":"<img src=x>",`))
	})
	merged, err := report.Merge(dir, dir)
	must(t, errors.Join(err, merged.Write(dir)))
	for _, dark := range []bool{false, true} {
		page := render(t, dir, dark)
		pass, outage, hang := page.Sections["teardown/clean/plain"], page.Sections["endpoint/deleted"], page.Sections["order/orphaned-machine"]
		for what, holds := range map[string]bool{
			"follows the colour scheme, legibly": page.Dark == dark && page.Contrast >= 4.5,
			"loads and runs nothing":             page.Active == 0 && strings.Contains(hang.Text, hostile),
			"gives verdicts as words":            pass.Verdict == "✓ pass" && hang.Verdict == "▲ known",
			"has a lane for each object":         pass.Lanes > 15 && pass.Overlaps+outage.Overlaps+hang.Overlaps == 0,
			"shows a pass within its bound":      pass.PastBound == 0 && pass.Blockers == "" && pass.Bands+pass.Faults == 0,
			"shows an outage as a band":          outage.Bands == 1 && outage.Faults == 1,
			"shows a hang reach its bound":       hang.PastBound == 2 && hang.Faults == 1,
			"highlights the blocker alone":       regexp.MustCompile(`^Machine c-[a-z0-9-]+$`).MatchString(hang.Blockers),
			"has leftovers and logs a click away": strings.Contains(hang.Behind, "held by machine.cluster.x-k8s.io") && strings.Contains(hang.Behind, "in the inventory") &&
				strings.Contains(hang.Behind, "Reconciler error"),
		} {
			if !holds {
				t.Errorf("dark %t: the page no longer %s", dark, what)
			}
		}
	}
}
