package timeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const maxRecordMiB = 64

// ReadRecord is os.ReadFile for the files of a saved run, which have a size limit.
func ReadRecord(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxRecordMiB<<20+1))
	if len(data) > maxRecordMiB<<20 {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxRecordMiB)
	}
	return data, err
}

// ReadFile reads a saved timeline as far as it is whole. One that stops short has no end, and so cannot pass.
// It is an error if a later release wrote it.
func ReadFile(path string) (*Timeline, error) {
	data, err := ReadRecord(path)
	if err != nil {
		return nil, fmt.Errorf("reading the timeline: %w", err)
	}
	t := &Timeline{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	var header json.RawMessage
	if decoder.Decode(&header) != nil {
		return t, nil //nolint:nilerr // The run was killed before it had written a line.
	}
	// Another version's header may not decode, and then the version is the better thing to report.
	headerErr := json.Unmarshal(header, &t.Header)
	if t.FormatVersion != FormatVersion {
		return nil, fmt.Errorf("%s: its formatVersion is %d, and this release reads %d",
			path, t.FormatVersion, FormatVersion)
	}
	if headerErr != nil {
		return nil, fmt.Errorf("%s: %w", path, headerErr)
	}
	t.readEvents(decoder)
	return t, nil
}

// readEvents stops at the end, or before the first event that is damaged.
func (t *Timeline) readEvents(decoder *json.Decoder) {
	for {
		var e Event
		if decoder.Decode(&e) != nil {
			return
		}
		if e.At < t.Duration() {
			return // Were time to run backwards, a replay would miss events.
		}
		t.Events = append(t.Events, e)
		if e.End {
			return
		}
	}
}

// Find returns the paths of the timelines under a folder. A file stands for itself.
func Find(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var paths []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == File {
			paths = append(paths, filepath.Join(root, path))
		}
		return nil
	})
	return paths, err
}
