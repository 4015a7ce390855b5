package console_test

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capsize-e2e/capsize/internal/cli/console"
)

// openTerminal returns the two ends of a pseudo-terminal that is 60 columns wide.
func openTerminal(t *testing.T) (screen, terminal *os.File) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	t.Cleanup(func() { screen.Close() })
	must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 60}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	t.Cleanup(func() { terminal.Close() })
	return screen, terminal
}

func TestATerminalGetsLiveProgressAndColourUnlessNoColorIsSet(t *testing.T) {
	for _, noColor := range []string{"", "1"} {
		t.Setenv("TERM", "xterm")
		t.Setenv("NO_COLOR", noColor)
		screen, terminal := openTerminal(t)
		c := console.New(terminal, false)
		play(c)
		c.Step("p", strings.Repeat("long/", 30), "")

		var seen string
		reader := bufio.NewReader(screen)
		for !strings.Contains(seen, "3 of 3 done, 1 in trouble; running p long/") {
			drawn, err := reader.ReadString('\r')
			if err != nil || (strings.Contains(drawn, "running") && len(drawn) > 59+len("\x1b[K\r")) {
				t.Fatalf("got %q, %v", drawn, err)
			}
			seen += drawn
		}
		c.Stop()
		isColored := strings.Contains(seen, "\x1b[31m")
		if isColored != (noColor == "") || strings.Contains(seen, "pass ") || !strings.Contains(seen, "a/three") {
			t.Errorf("NO_COLOR=%s: got %q", noColor, seen)
		}
	}
}
