package redact

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const logLine = "I1225 10:00:00.000000 1 controller.go:10] \"Reconciling\" Cluster=\"default/one\"\n"

// stamp is what the kubelet puts before each line of a pod's log.
const stamp = "2026-12-25T10:00:00.123456789Z "

// block returns PEM of random bytes, which is all that a key is to a log.
func block(label string, size, seed int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(content)
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: content}))
}

func someKey(seed int) string {
	label := rapid.SampledFrom([]string{"PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"}).Example(seed)
	return block(label, rapid.IntRange(48, 2400).Example(seed), seed)
}

// leaked returns a piece of a key's body that a text holds.
func leaked(key, text string) string {
	const piece = 8
	for line := range strings.Lines(key) {
		if strings.HasPrefix(line, "-----") {
			continue
		}
		for i := range len(line) - piece {
			if strings.Contains(text, line[i:i+piece]) {
				return line[i : i+piece]
			}
		}
	}
	return ""
}

// logged returns the ways in which a key gets into a log.
func logged(key string) map[string]string {
	return map[string]string{
		"plain":    key,
		"indented": "err=<\n\t" + strings.ReplaceAll(key, "\n", "\n\t") + "\n >\n",
		"escaped":  "key=" + strconv.Quote(key) + "\n",
		"JSON":     `{"level":"error","err":` + strconv.Quote(key) + `,"ts":1}` + "\n",
		"stamped":  stamp + strings.ReplaceAll(key, "\n", "\n"+stamp) + "\n",
		"twice":    strconv.Quote(strconv.Quote(key)) + "\n",
		"long":     strings.Repeat("x ", 40_000) + strconv.Quote(key) + "\n",
		"by line":  `msg="` + strings.ReplaceAll(key, "\n", "\" at=1\nmsg=\"") + "\"\n",
		"CRLF":     strings.ReplaceAll(key, "\n", "\r\n"),
		"mixed":    strings.ReplaceAll(key, "\n", "\n"+logLine),
	}
}

func TestNoSplitOfAKeyLetsPartOfItThrough(t *testing.T) {
	for seed := range 100 {
		key := someKey(seed)
		for form, text := range logged(key) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			var out strings.Builder
			w := New().Writer(&out)
			longest := rapid.SampledFrom([]int{1, 7, 64, 500, 100_000}).Example(seed)
			for rest := logLine + text; rest != ""; {
				n := min(1+random.IntN(longest), len(rest))
				fmt.Fprint(w, rest[:n])
				rest = rest[n:]
			}
			fmt.Fprint(w, logLine)
			if piece := leaked(key, out.String()); piece != "" {
				t.Fatalf("seed %d, %s: %q got through", seed, form, piece)
			}
			// A pod's log is redacted whole.
			if piece := leaked(key, New().Text(logLine+text)); piece != "" {
				t.Fatalf("seed %d, %s: %q got through Text", seed, form, piece)
			}
			if !strings.HasPrefix(out.String(), logLine) || !strings.HasSuffix(out.String(), logLine) {
				t.Fatalf("seed %d, %s: the lines around the key were lost", seed, form)
			}
		}
	}
}

func TestAKeyThatIsBrokenIntoAtAnyByteStaysHidden(t *testing.T) {
	key := block("EC PRIVATE KEY", 121, 1)
	interruptions := map[string]func(*Writer){
		"a flush":      func(w *Writer) { _ = w.Flush() },
		"other output": func(w *Writer) { fmt.Fprint(w, logLine) },
	}
	for name, interrupt := range interruptions {
		texts := map[string]string{}
		for _, form := range []string{"plain", "indented", "escaped", "by line"} {
			texts[form] = logged(key)[form]
			texts[form+" with no end"], _, _ = strings.Cut(texts[form], "-----END")
		}
		for form, text := range texts {
			for cut := range len(text) {
				var out strings.Builder
				w := New().Writer(&out)
				fmt.Fprint(w, text[:cut])
				interrupt(w)
				fmt.Fprint(w, text[cut:])
				_ = w.Flush()
				if piece := leaked(key, out.String()); piece != "" {
					t.Fatalf("%s at %d of %s: %q got through:\n%s", name, cut, form, piece, &out)
				}
			}
		}
	}
}

func TestATailThatStartsInsideAKeyHidesIt(t *testing.T) {
	key := block("RSA PRIVATE KEY", 310, 2)
	for _, form := range []string{"plain", "indented", "escaped", "CRLF"} {
		text := logged(key)[form] + logLine
		for cut := range len(text) {
			if piece := leaked(key, New().Text(text[cut:])); piece != "" {
				t.Fatalf("from %d of %s: %q got through", cut, form, piece)
			}
		}
	}
}

func TestAKeyThatNeverEndsLeavesTheRestOfTheLog(t *testing.T) {
	key := block("PRIVATE KEY", 1200, 3)
	text := key[:300] + "\npanic: out of memory\n" + strings.Repeat(logLine, 100) + "kind=KubeadmControlPlane\n"
	var out strings.Builder
	fmt.Fprint(New().Writer(&out), text)
	for _, got := range []string{out.String(), New().Text(text)} {
		kept := strings.Contains(got, "panic: out of memory") && strings.HasSuffix(got, "kind=KubeadmControlPlane\n")
		if !kept || leaked(key, got) != "" {
			t.Errorf("got:\n%s", got)
		}
	}
}

func TestAnEncodedKeyIsHidden(t *testing.T) {
	key := block("PRIVATE KEY", 600, 4)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, encoded := range []string{
		encode(key), encode("a" + key), encode("ab" + key), encode("client-key-data: " + encode(key)),
		url.QueryEscape(key), fmt.Sprintf("%x", key), fmt.Sprintf("%d", []byte(key)),
	} {
		if got := New().Text("data: " + encoded); len(got) > 20 {
			t.Errorf("got %q", got)
		}
	}
}

func TestWhatIsNoKeyIsKept(t *testing.T) {
	for _, text := range []string{
		block("CERTIFICATE", 700, 5),
		"/tmp/TestAManagerThatTheRunDoesNotInstallIsRefused1234567890/001\n",
		"reason=WaitingForTheControlPlaneToBeInitializedAndForAllOfItsNodesToRun\n",
		strconv.Quote(block("PUBLIC KEY", 300, 6)) + "\n",
		"image@sha256:" + strings.Repeat("0a1b", 16) + "\nKubeadmControlPlane\n" + logLine,
	} {
		var out strings.Builder
		w := New().Writer(&out)
		for line := range strings.Lines(text) {
			fmt.Fprint(w, line)
		}
		if got := New().Text(text); got != text || out.String() != text {
			t.Errorf("%q gives %q and %q", text, got, &out)
		}
	}
}

func BenchmarkALongLineInSmallWrites(b *testing.B) {
	piece := []byte(strings.Repeat("x ", 512))
	for _, pieces := range []int{1 << 10, 1 << 13} {
		b.Run(strconv.Itoa(pieces), func(b *testing.B) {
			b.SetBytes(int64(pieces * len(piece)))
			for b.Loop() {
				w := New().Writer(io.Discard)
				for range pieces {
					_, _ = w.Write(piece)
				}
				_ = w.Flush()
			}
		})
	}
}
