package profile

import (
	"fmt"
	"strings"
	"testing"
)

func TestAManagersFlagsMustLookLikeFlags(t *testing.T) {
	const manager = "managers:\n  - binary: manager\n    manifests: components.yaml\n    flags:\n      "
	for entry, want := range map[string]string{
		"":                            "<nil>",
		"health: --health-addr":       "<nil>",
		"metrics: -metrics.addr":      "<nil>",
		"health: health-addr":         `mine.yaml:8:15: "health-addr" is not a flag's name`,
		"metrics: --metrics=:8080":    `mine.yaml:8:16: "--metrics=:8080" is not a flag's name`,
		"webhookPort: 9443":           `want one such as "--webhook-port"`,
		"webhookCertDir: --certs dir": `want one such as "--webhook-cert-dir"`,
		"health: --":                  "is not a flag's name",
		"helth: --health-addr":        `unknown field "helth"; the nearest is "health"`,
	} {
		_, err := parse([]byte(header+manager+entry), origin{name: "mine.yaml"})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", entry, err, want)
		}
	}
}
