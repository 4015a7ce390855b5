package timeline_test

import (
	"os"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestARecordPastTheLimitIsRefused(t *testing.T) {
	path := fileWith(t, `{"formatVersion":1}`)
	if err := os.Truncate(path, 100<<20); err != nil {
		t.Fatal(err)
	}
	if _, err := timeline.ReadFile(path); err == nil || !strings.Contains(err.Error(), "over the limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAFileIsReadAsFarAsItIsWhole(t *testing.T) {
	const start = `{"formatVersion":1} {"at":5,"call":"a"} `
	const end = ` {"at":9,"end":true}`
	first := timeline.Event{At: 5, Call: "a"}
	for name, test := range map[string]struct {
		text string
		want []timeline.Event
	}{
		"empty":               {"", nil},
		"cut in the header":   {`{"formatVer`, nil},
		"cut in an event":     {start + `{"at":6,"ca`, []timeline.Event{first}},
		"damaged":             {start + "\x00\x00" + end, []timeline.Event{first}},
		"time runs backwards": {start + `{"at":4}` + end, []timeline.Event{first}},
		"more after the end":  {start + end + `{"at":10}`, []timeline.Event{first, {At: 9, End: true}}},
	} {
		record, err := timeline.ReadFile(fileWith(t, test.text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		equal(t, name, record.Events, test.want)
	}
}

func TestAHeaderThatThisReleaseCannotReadIsAnError(t *testing.T) {
	for header, want := range map[string]string{
		`{"formatVersion":2,"scenario":[]}`: "its formatVersion is 2, and this release reads 1",
		`{"formatVersion":1,"scenario":[]}`: "cannot unmarshal",
	} {
		if _, err := timeline.ReadFile(fileWith(t, header)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", header, err)
		}
	}
}
