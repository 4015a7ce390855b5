package vspheresim

import (
	"os"
	"strings"
	"testing"
)

func TestAListOfDefectsIsReadAsTyped(t *testing.T) {
	for list, want := range map[string]string{
		"vm-leak":             "vm-leak",
		"vm-leak,hot-loop":    "vm-leak,hot-loop",
		" vm-leak, hot-loop ": "vm-leak,hot-loop",
	} {
		got, err := ParseDefects(list)
		if err != nil || got.String() != want {
			t.Errorf("%q gave %q, %v", list, got, err)
		}
	}
}

func TestABadListOfDefectsNamesItsCause(t *testing.T) {
	for list, want := range map[string]string{
		"vm-leak,hot-lop": `unknown defect "hot-lop"; the nearest is "hot-loop"`,
		"vm-leak,":        "has an empty name",
	} {
		if _, err := ParseDefects(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", list, err, want)
		}
	}
}

func TestEveryDefectIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/vsphere.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, defect := range Defects() {
		if !strings.Contains(string(page), "`"+string(defect)+"`") {
			t.Errorf("docs/vsphere.md lacks %s", defect)
		}
	}
}
