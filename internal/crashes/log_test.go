package crashes

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	nilMap     = "panic: assignment to entry in nil map, in main.(*Reconciler).annotate"
	nilPointer = "panic: runtime error: invalid memory address or nil pointer dereference, in main.validate"
)

// sample returns the output of a small program that panics under controller-runtime, net/http or apimachinery.
func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".log")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// logOf writes a text in pieces that end anywhere, as a pipe gives them.
func logOf(text string, credentials ...string) *Log {
	log := NewLog(Manager{Name: "capd", Component: "infrastructure-docker"}, redact.New(credentials...).Text)
	for piece := range slices.Chunk([]byte(text), 37) {
		_, _ = log.Write(piece)
	}
	return log
}

func only(t *testing.T, crashes []timeline.Crash) timeline.Crash {
	t.Helper()
	if len(crashes) != 1 {
		t.Fatalf("got %d crashes, want 1: %+v", len(crashes), crashes)
	}
	return crashes[0]
}

func TestARecoveredPanicIsOneCrash(t *testing.T) {
	for name, want := range map[string]struct{ summary, inLog string }{
		"recovered-text": {nilMap, "capsize-x7"},
		"recovered-json": {nilMap, "capsize-x7"},
		"recovered-zap":  {nilMap, "capsize-x7"},
		"served-text":    {nilPointer, "main.go:33"},
		"served-json":    {nilPointer, "main.go:33"},
	} {
		t.Run(name, func(t *testing.T) {
			log := logOf(sample(t, name))
			crash := only(t, log.Panics())
			if crash.Summary != want.summary || crash.Exit != "" || !strings.Contains(crash.Log, want.inLog) {
				t.Errorf("got %+v", crash)
			}
			if afterKill := only(t, log.Ended(Exit{Killed: true})); afterKill != crash {
				t.Errorf("a kill changed it to %+v", afterKill)
			}
		})
	}
}

func TestAPanicAndItsExitAreOneCrashWithNoExcuse(t *testing.T) {
	for name, want := range map[string]struct{ summary, inLog string }{
		"unrecovered-text": {nilMap, "capsize-x7"},
		"unrecovered-json": {nilMap, "capsize-x7"},
		"handled-text":     {"panic: two, in main.recurse", "main.go:35"},
		"handled-json":     {"panic: two, in main.recurse", "main.go:35"},
		"signal-text":      {"SIGSEGV: segmentation violation", "runtime.futex"},
	} {
		t.Run(name, func(t *testing.T) {
			// The fault's signal may come just too late.
			exit := Exit{How: "exit status 2", Excuse: "it lost its leader lease", Killed: true}
			crash := only(t, logOf(sample(t, name)).Ended(exit))
			if crash.Summary != want.summary || !strings.Contains(crash.Log, want.inLog) {
				t.Errorf("got %+v", crash)
			}
			if crash.Exit != exit.How || crash.Excuse != "" {
				t.Errorf("got the exit %q and the excuse %q", crash.Exit, crash.Excuse)
			}
		})
	}
}

func TestPanicsAreRecognisedByTheirFirstLine(t *testing.T) {
	const stack = "\ngoroutine 7 [running]:\nmain.serve(0x1)\n\t/workspace/main.go:9 +0x1\n"
	for entry, want := range map[string]string{
		"2026/01/02 15:04:05 http: panic serving 10.0.0.1:4431: boom" + stack:      "panic: boom, in main.serve",
		"2026/01/02 15:04:05 http2: panic serving [::1]:4431: boom" + stack:        "panic: boom, in main.serve",
		"E0102 15:04:05.000001 1 runtime.go:79] Observed a panic: boom" + stack:    "panic: boom, in main.serve",
		`time=2026-01-02T15:04:05Z msg="Observed a panic" panic="at 0xc000123456"`: "panic: at 0x...",

		"fatal error: concurrent map writes\n" + stack: "fatal error: concurrent map writes, in main.serve",

		"2026/01/02 15:04:05 http: panic serving 10.0.0.1:4431: net/http: abort Handler" + stack:     "",
		`E0102 15:04:05.000001 1 x.go:1] "Reconciler error" err="a guest said: Observed a panic: a"`: "",
		`{"ts":1,"msg":"Console output","text":"panic: no init found"}`:                              "",
		"I0102 15:04:05.000001 1 x.go:1] \"Output\" text=<\n\tpanic: a\n\tObserved a panic: b\n >":   "",
	} {
		var got string
		for _, crash := range logOf(entry + "\n").Panics() {
			got += crash.Summary
		}
		if got != want {
			t.Errorf("%s\ngot %q, want %q", entry, got, want)
		}
	}
}

func TestPanicsAtOneInstantHaveTheirOwnIDs(t *testing.T) {
	log := logOf("")
	for line := range strings.Lines(strings.Repeat(sample(t, "recovered-text"), 2)) {
		log.Add(time.Unix(1, 0), line)
	}
	panics := log.Panics()
	if len(panics) != 2 || panics[0].ID == panics[1].ID {
		t.Errorf("got %+v", panics)
	}
}

func TestAnExitWithNoPanicHasTheLastWords(t *testing.T) {
	const last = `E0102 15:04:05.000001 1 main.go:9] "Giving up" password="hunter2hunter2"`
	const uneventful = "I0102 15:04:05.000001 1 main.go:1] a long and uneventful line of the log\n"
	text := strings.Repeat(uneventful, 1000) + last + "\n"
	crash := only(t, logOf(text, "hunter2hunter2").Ended(Exit{How: "exit status 1"}))
	if crash.Summary != strings.Replace(last, "hunter2hunter2", redact.Mark, 1) {
		t.Errorf("got %q", crash.Summary)
	}
	if len(crash.Log) > keptBytes || !strings.HasSuffix(crash.Log, crash.Summary) {
		t.Errorf("got the log %q", crash.Log)
	}
}

func TestAPanicIsRedacted(t *testing.T) {
	crash := only(t, logOf(sample(t, "recovered-json"), "entry in nil").Panics())
	if strings.Contains(crash.Summary+crash.Log, "entry in nil") {
		t.Errorf("got %+v", crash)
	}
}

func BenchmarkOrdinaryLine(b *testing.B) {
	line := []byte(strings.SplitAfter(sample(b, "recovered-text"), "\n")[2])
	log := logOf("")
	for b.Loop() {
		_, _ = log.Write(line)
	}
}
