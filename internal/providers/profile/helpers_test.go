package profile

import (
	"fmt"
	"strings"
	"testing"
)

func TestASlipInAHelperIsNamed(t *testing.T) {
	const cloud = `{name: cloud, command: [./fake, "{address}"], exports: {URL: "http://{address}"}}`
	for helpers, want := range map[string]string{
		cloud: "<nil>",
		`{name: a, command: [sh, -c, "serve ${port}"], port: 80}`: "<nil>",
		`{name: a, command: [./fake], exports: {PORT: "{port}"}}`: "<nil>",
		`{name: a}`: "needs name and command",
		`{name: ../a, command: [./fake], port: 80}`:                          "must be lower-case words",
		`{name: a, command: [./fake]}`:                                       "must be told where to listen",
		`{name: a, command: [./fake, "--at={addr}"]}`:                        `the nearest is "address"`,
		`{name: a, command: [./fake], port: 80, env: [A=b]}`:                 "give the value under variables",
		`{name: a, command: [./fake], port: 80000}`:                          "80000 is not a port",
		`{name: a, command: [./fake], port: 80, ready: healthz}`:             `"healthz" is not a path`,
		`{name: a, command: [./fake], exports: {"A=B": "{port}"}}`:           "is not a variable's name",
		`{name: a, command: [./fake], port: 80, export: {}}`:                 `the nearest is "exports"`,
		cloud + "," + cloud:                                                  "two helpers have the name cloud",
		cloud + "," + strings.Replace(cloud, "cloud", "other", 1):            "cloud and other both export URL",
		`{name: a, command: [x], port: 1}, {name: b, command: [x], port: 1}`: "both have the port 1",
	} {
		_, err := parse([]byte(header+"helpers: ["+helpers+"]"), origin{name: "mine.yaml"})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", helpers, err, want)
		}
	}
}

func TestExportsCountAsSetAndAnAbsentHelperAsMissing(t *testing.T) {
	const helpers = `helpers: [{name: a, command: [./absent], env: [AT, CAPSIZE_UNSET], exports: {AT: "{port}"}}]`
	p, err := parse([]byte(header+helpers), origin{name: "mine.yaml", dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	prepared, err := p.Prepare(Overrides{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(p.CheckManagers(prepared.Variables))
	if !strings.Contains(got, "absent") || !strings.Contains(got, "CAPSIZE_UNSET") || strings.Contains(got, "AT,") {
		t.Errorf("got %s", got)
	}
}
