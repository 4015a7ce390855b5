package explain

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// OfSaved gives the diagnoses in saved runs. For a run that was cut short, it explains what was still deleting,
// and says that the record is incomplete.
func (r Request) OfSaved() (Answer, error) {
	paths, err := timeline.Find(r.Saved)
	if err != nil {
		return Answer{}, err
	}
	incomplete, err := missingRecords(r.Saved)
	if err != nil {
		return Answer{}, err
	}
	var diagnoses []diagnosis.Diagnosis
	for _, path := range paths {
		t, err := timeline.ReadFile(path)
		if err != nil {
			return Answer{}, err
		}
		if t.FormatVersion == 0 && filepath.Base(path) != timeline.File {
			return Answer{}, errors.New(path + " is not a timeline")
		}
		if len(t.Events) == 0 {
			incomplete = append(incomplete, path+" holds no event")
			continue
		}
		if last := t.Events[len(t.Events)-1]; !last.End {
			seconds := t.Duration().Seconds()
			incomplete = append(incomplete, fmt.Sprintf("%s is cut short, %.1fs into the run", path, seconds))
		}
		d := r.diagnose(t)
		for _, tree := range d.Trees {
			// A step's target, unlike an object, has no namespace that tells which run it is from.
			if !strings.Contains(tree.Object, " ") {
				tree.Object += " in " + filepath.Dir(path)
			}
		}
		diagnoses = append(diagnoses, d)
	}

	all := merge(diagnoses)
	if len(incomplete) > 0 {
		note := "The record is incomplete, so what it does not show may still be stuck."
		return Answer{Diagnosis: all, Note: note, Incomplete: incomplete}, nil
	}
	return r.answer(all, "in "+r.Saved), nil
}

// diagnose returns the run's own diagnosis, unless it has none or the request names an object.
func (r Request) diagnose(t *timeline.Timeline) diagnosis.Diagnosis {
	own := check.Judge(t).Diagnosis
	if own != nil && r.Name == "" {
		return *own
	}
	final := t.Replay(t.Duration(), nil)
	request := diagnose.Request{Kubectl: t.Kubectl, Resources: final.OwnResources(), StuckAfter: r.StuckAfter}
	snapshot := check.LastSnapshot(t)
	terminating := diagnose.Terminating(snapshot)
	if r.Name == "" {
		request.Stuck(snapshot, terminating)
		return request.Diagnosis()
	}
	for _, uid := range r.subjects(snapshot) {
		if slices.Contains(terminating, uid) {
			request.Stuck(snapshot, []string{uid})
		} else {
			request.Survey(snapshot, []string{uid})
		}
	}
	return request.Diagnosis()
}

// merge joins the diagnoses that found something, and keeps the last resorts of all of them last.
func merge(diagnoses []diagnosis.Diagnosis) diagnosis.Diagnosis {
	all := diagnosis.Diagnosis{Trees: []*diagnosis.Node{}}
	var lastResorts []diagnosis.Step
	for _, d := range diagnoses {
		if len(d.Trees) == 0 {
			continue
		}
		all.Trees = append(all.Trees, d.Trees...)
		all.Unseen = append(all.Unseen, d.Unseen...)
		for _, step := range d.WayOut {
			if step.LastResort {
				lastResorts = append(lastResorts, step)
			} else {
				all.WayOut = append(all.WayOut, step)
			}
		}
	}
	all.WayOut = append(all.WayOut, lastResorts...)
	slices.Sort(all.Unseen)
	all.Unseen = slices.Compact(all.Unseen)
	return all
}

// missingRecords describes the signs, under a folder, of timelines that are not there.
func missingRecords(root string) ([]string, error) {
	var missing []string
	// With the separator, a link to a folder is followed.
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator)
	}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case filepath.Ext(path) == ".unfinished":
			missing = append(missing, path+" was left by a run that did not finish")
		case entry.Name() == "result.json" && lostItsTimeline(path):
			missing = append(missing, path+" has no "+timeline.File+" beside it")
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the saved runs: %w", err)
	}
	return missing, nil
}

// lostItsTimeline does not hold for the result of a scenario that never started, which names no folder.
func lostItsTimeline(resultFile string) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(resultFile), timeline.File))
	if !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	var saved struct{ Result struct{ Folder string } }
	data, _ := os.ReadFile(resultFile) // One that cannot be read says nothing of a timeline.
	return json.Unmarshal(data, &saved) == nil && saved.Result.Folder != ""
}
