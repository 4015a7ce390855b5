package e2e_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// credential matches a private key, plain or in base64, and a kubeadm join token.
var credential = regexp.MustCompile(
	`PRIVATE KEY-----|LS0tLS1CRUdJTi[A-Za-z0-9+/]{40}|token: "?[a-z0-9]{6}\.[a-z0-9]{16}`,
)

func secretValues(ctx context.Context, c client.Reader) ([][]byte, error) {
	var secrets corev1.SecretList
	if err := c.List(ctx, &secrets); err != nil {
		return nil, err
	}
	var values [][]byte
	for _, secret := range secrets.Items {
		for key, value := range secret.Data {
			// Formats and namespace names are no secret.
			if key != "format" && key != "namespace" && len(value) >= 12 {
				values = append(values, value)
			}
		}
	}
	if len(values) == 0 {
		return nil, errors.New("the cluster has no Secret to look for")
	}
	return values, nil
}

// findValues fails if a folder holds any of the values, or what looks like a deleted Secret's.
func findValues(dir string, values [][]byte) error {
	root := os.DirFS(dir)
	return fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, path)
		if err != nil {
			return err
		}
		if holdsSecret(data, values) {
			return fmt.Errorf("%s holds Secret data", filepath.Join(dir, path))
		}
		return nil
	})
}

func holdsSecret(data []byte, values [][]byte) bool {
	for _, value := range values {
		encoded := base64.StdEncoding.AppendEncode(nil, value)
		if bytes.Contains(data, value) || bytes.Contains(data, encoded) {
			return true
		}
	}
	return credential.Match(data)
}

func TestTheSearchForSecretsFindsPlantedOnes(t *testing.T) {
	const planted = "a planted password"
	for content, leaks := range map[string]bool{
		"nothing here": false,
		planted:        true,
		base64.StdEncoding.EncodeToString([]byte(planted)): true,
		"token: abcdef.0123456789abcdef":                   true,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "file"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := findValues(dir, [][]byte{[]byte(planted)}); (err != nil) != leaks {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
