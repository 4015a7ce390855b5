// Package atomicfile writes files that are either whole or as they were.
package atomicfile

import (
	"io/fs"
	"os"
)

// Write is os.WriteFile by way of a rename.
func Write(path string, data []byte, mode fs.FileMode) error {
	partial := path + ".partial"
	if err := os.WriteFile(partial, data, mode); err != nil {
		_ = os.Remove(partial)
		return err
	}
	return os.Rename(partial, path)
}
