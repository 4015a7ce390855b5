package logs

import (
	"strings"
	"testing"
	"time"
)

func TestFailuresAreTracedToTheirObjects(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 5, 0, 0, time.UTC)
	const header = `E1231 23:59:00.000000 1 controller.go:1] "Reconciler error" `
	for name, log := range map[string]string{
		"klog":      header + `err="no \"disk\"" controllerKind="VM" VM="ns/a" reconcileID="1"`,
		"multiline": header + "err=<\n\tno \"disk\"\n > controllerKind=\"VM\" VM=\"ns/a\"",
		"json": `2026-12-31T23:59:00Z {"msg":"Reconciler error",` +
			`"controllerKind":"VM","VM":{"name":"a","namespace":"ns"},"err":"no \"disk\""}`,
		"zap": `2026-12-31T23:59:00Z ERROR Reconciler error ` +
			`{"controllerKind": "VM", "VM": {"name":"a","namespace":"ns"}, "error": "no \"disk\""}`,
	} {
		lines := Read(strings.NewReader("I1231 23:58:00.000000 1 x.go:1] \"other\"\n"+log+"\nnoise\n"), "", now)
		if len(lines) != 1 {
			t.Fatalf("%s: got %v", name, lines)
		}
		object, cause, ok := lines[0].Failure()
		if !ok || object != "VM ns/a" || cause != `no "disk"` {
			t.Errorf("%s: got %q, %q and %t", name, object, cause, ok)
		}
		if age := now.Sub(lines[0].At); age != 6*time.Minute {
			t.Errorf("%s: it is %s old", name, age)
		}
	}
}
