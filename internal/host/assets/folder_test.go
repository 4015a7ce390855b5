package assets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFolderThatIsNotWhollyUsedIsPointedOut(t *testing.T) {
	usable := FileNames(LocalPrograms(), Release("").CoreManagers())
	for _, test := range []struct {
		files, want string
		refused     bool
	}{
		{"", "valid names are: etcd, kube-apiserver, kube-controller-manager, capi-manager, capi-manager.yaml", true},
		{"manager", "holds nothing that this run uses", true},
		{"capi_manager", "capi_manager is not used: did you mean capi-manager?", true},
		{"capd-manager", "capd-manager is not used: this run has no place for it", true},
		{"etcd capi-manger", "did you mean capi-manager?", false},
		{"etcd CAPI-Manager", "did you mean capi-manager?", false},
		{"etcd capi-manager-linux-amd64", "did you mean capi-manager?", false},
		{"etcd capi-controller-manager", "did you mean capi-manager?", false},
		{"capi-manager capi-manager.yml", "did you mean capi-manager.yaml?", false},
		{"capi-manager capi-manager.old etcdctl kustomize", "[] <nil>", false},
	} {
		folder := t.TempDir()
		for name := range strings.FieldsSeq(test.files) {
			must(t, os.WriteFile(filepath.Join(folder, name), nil, 0o700))
		}
		warnings, err := CheckFolder(folder, usable)
		if got := fmt.Sprint(warnings, err); (err != nil) != test.refused || !strings.Contains(got, test.want) {
			t.Errorf("%q: got %s", test.files, got)
		}
	}
}

func TestAProgramThatCannotRunIsRefused(t *testing.T) {
	for want, create := range map[string]func(path string) error{
		"leads nowhere":  func(path string) error { return os.Symlink("absent", path) },
		"is a folder":    func(path string) error { return os.Mkdir(path, 0o700) },
		"not executable": func(path string) error { return os.WriteFile(path, nil, 0o600) },
	} {
		folder := t.TempDir()
		must(t, create(filepath.Join(folder, "etcd")))
		if _, err := CheckFolder(folder, []string{"etcd"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
