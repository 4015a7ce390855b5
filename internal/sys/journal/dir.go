package journal

import (
	"fmt"
	"os"
	"path/filepath"
)

// CacheDir returns CAPSIZE_CACHE_DIR, or else a folder in the user's cache folder.
func CacheDir() (string, error) {
	dir := os.Getenv("CAPSIZE_CACHE_DIR")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("finding the cache folder (CAPSIZE_CACHE_DIR names one): %w", err)
		}
		dir = filepath.Join(base, "capsize")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("finding the cache folder: %w", err)
	}
	return dir, nil
}

// Dir returns the folder for journals and locks: the cache, or where there is none, a temporary one.
func Dir() string {
	dir, err := CacheDir()
	if err != nil {
		return temporaryDir()
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return temporaryDir()
	}
	return dir
}

func temporaryDir() string {
	dir := filepath.Join(os.TempDir(), fmt.Sprint("capsize-", os.Getuid()))
	_ = os.MkdirAll(dir, 0o700) // The first write says what is wrong.
	return dir
}

// Every release looks for journals in these two folders, so their names are fixed.

func managementDir(cache string) string { return filepath.Join(cache, "runs") }

func workloadDir(cache string) string { return filepath.Join(cache, "claims") }
