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
	t, decoder := &Timeline{}, json.NewDecoder(bytes.NewReader(data))
	var header json.RawMessage
	if decoder.Decode(&header) != nil {
		return t, nil //nolint:nilerr // The run was killed before it had written a line.
	}
	if err := json.Unmarshal(header, &t.Header); t.FormatVersion != FormatVersion {
		return nil, fmt.Errorf("%s: its formatVersion is %d, and this release reads %d", path, t.FormatVersion, FormatVersion)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for {
		var e Event
		// Were time to run backwards, a replay would miss events.
		if decoder.Decode(&e) != nil || e.At < t.Duration() {
			return t, nil //nolint:nilerr // It is read as far as it goes.
		}
		if t.Events = append(t.Events, e); e.End {
			return t, nil
		}
	}
}

// Find returns the paths of the timelines under a folder. A file stands for itself.
func Find(root string) (paths []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == File {
			paths = append(paths, filepath.Join(root, path))
		}
		return err
	})
	return paths, err
}
