package assets

import (
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

// checksumsSuffix names the file, beside an entry, that maps its files to their checksums.
const checksumsSuffix = ".checksums"

var (
	errNoChecksums  = errors.New("it has no checksums")
	errBadChecksums = errors.New("its checksums cannot be read")
)

// A checksum guards against accidents. It is a CRC because every run reads hundreds of megabytes for it.
type checksum struct {
	Size       int64  `json:"size"`
	CRC32      uint32 `json:"crc32"`
	Executable bool   `json:"executable"`
}

func checksumOf(path string) (checksum, error) {
	file, err := os.Open(path)
	if err != nil {
		return checksum{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return checksum{}, err
	}
	hash := crc32.NewIEEE()
	size, err := io.Copy(hash, file)
	return checksum{Size: size, CRC32: hash.Sum32(), Executable: executable(info)}, err
}

func executable(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 }

// saveChecksums records the files in dir as those that an entry must hold.
func saveChecksums(dir, entry string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	sums := map[string]checksum{}
	for _, file := range files {
		sum, err := checksumOf(filepath.Join(dir, file.Name()))
		if err != nil {
			return err
		}
		sums[file.Name()] = sum
	}
	data, err := json.Marshal(sums)
	if err != nil {
		return err
	}
	return atomicfile.Write(entry+checksumsSuffix, data, 0o644)
}

func readChecksums(entry string) (map[string]checksum, error) {
	data, err := os.ReadFile(entry + checksumsSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoChecksums
	}
	if err != nil {
		return nil, errBadChecksums
	}
	var sums map[string]checksum
	if err := json.Unmarshal(data, &sums); err != nil || len(sums) == 0 {
		return nil, errBadChecksums
	}
	return sums, nil
}

// verify says what is wrong with an entry, if anything is.
func verify(entry string) error {
	sums, err := readChecksums(entry)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		want := sums[name]
		got, err := checksumOf(filepath.Join(entry, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%s is missing", name)
		case err != nil:
			return err
		case got.Size != want.Size:
			return fmt.Errorf("%s has %d bytes, and had %d", name, got.Size, want.Size)
		case got != want:
			return fmt.Errorf("%s has been changed", name)
		}
	}
	return nil
}

func verifyOrAdopt(entry string) error {
	err := verify(entry)
	if errors.Is(err, errNoChecksums) {
		return adopt(entry)
	}
	return err
}

// adopt gives checksums to an entry from a release that kept none, unless it is plainly damaged.
// Rebuilding it instead would need the network.
func adopt(entry string) error {
	files, err := os.ReadDir(entry)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return errors.New("it is empty")
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != "" {
			continue // It is manifests or an image.
		}
		path := filepath.Join(entry, file.Name())
		if info, err := os.Stat(path); err != nil || !executable(info) {
			return fmt.Errorf("%s is not executable", file.Name())
		}
		if _, err := buildinfo.ReadFile(path); err != nil {
			return fmt.Errorf("%s is not a whole program", file.Name())
		}
	}
	return saveChecksums(entry, entry)
}
