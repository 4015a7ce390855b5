package explain

import (
	"errors"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/diagnose/collect"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// OfDump surveys the objects that a suite, or kubectl, has written to files.
func (r Request) OfDump() (Answer, error) {
	dump, err := collect.ReadDump(r.Dump)
	if err != nil {
		return Answer{}, err
	}
	if len(dump.Snapshots) == 0 {
		problem := r.Dump + " holds no saved run, and none of Cluster API's objects"
		return Answer{}, errors.New(strings.Join(append([]string{problem}, dump.Damaged...), "\n"))
	}
	request := diagnose.Request{StuckAfter: r.StuckAfter}
	for _, snapshot := range dump.Snapshots {
		if r.Namespace != "" && snapshot.Objects[0].Namespace != r.Namespace {
			continue
		}
		// A file that cannot be read may hold the very object that seems to be missing.
		if len(dump.Damaged) > 0 {
			snapshot.Listed = nil
			snapshot.Unlisted = map[string]string{"Machine." + kube.CoreGroup: "a file is damaged"}
		}
		snapshot.Redact(redact.New().Text)
		request.Survey(snapshot, r.subjects(snapshot))
	}
	d := request.Diagnosis()
	// The cluster has gone, and a command would reach whichever one the reader's kubeconfig names.
	for i := range d.WayOut {
		d.WayOut[i].Command = ""
	}
	d.WayOut = slices.Compact(d.WayOut)

	where := "in " + r.Dump
	if r.Namespace != "" {
		where = "in the namespace " + r.Namespace + " of " + r.Dump
	}
	answer := r.answer(d, where)
	if len(dump.Damaged) > 0 {
		answer.Note = "The dump is incomplete, so what it does not show may still be stuck."
		answer.Incomplete = dump.Damaged
	}
	return answer, nil
}
