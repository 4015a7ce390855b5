// Package scaffold writes a first profile for a provider's repository, and says what would make it test more.
package scaffold

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/survey"
)

const fileName = "capsize.yaml"

// Init writes capsize.yaml in a repository, and returns the text that tells the user what to do next.
func Init(ctx context.Context, dir string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", fmt.Errorf("opening the repository: %w", err)
	}
	defer root.Close()

	path := filepath.Join(dir, fileName)
	if _, err := root.Lstat(fileName); err == nil {
		return "", fmt.Errorf("%s already exists; move it away to have a new one written", path)
	}
	provider, err := survey.Read(ctx, root)
	if err != nil {
		return "", err
	}
	f, err := forecastFor(provider)
	if err != nil {
		return "", fmt.Errorf("selecting scenarios: %w", err)
	}
	if err := create(root, profileText(provider, f)); err != nil {
		return "", fmt.Errorf("writing %s: %w", path, err)
	}
	return summary(dir, provider, f), nil
}

// create refuses a file that has appeared meanwhile, and leaves no half-written one.
func create(root *os.Root, text string) error {
	file, err := root.OpenFile(fileName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, writeErr := file.WriteString(text)
	if err := errors.Join(writeErr, file.Close()); err != nil {
		return errors.Join(err, root.Remove(fileName))
	}
	return nil
}
