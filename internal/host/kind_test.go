package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/images"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// publishedJob has a folder in which each named program is this test's own binary.
func publishedJob(t *testing.T, names ...string) job {
	t.Setenv("CAPSIZE_IMAGES", "published")
	store := &assets.Store{Folder: t.TempDir(), Cache: t.TempDir(), Progress: func(string) {}}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if err := os.Symlink(self, filepath.Join(store.Folder, name)); err != nil {
			t.Fatal(err)
		}
	}
	return job{Spec: hostapi.Spec{Binaries: store.Folder}, store: store}
}

func TestAUsersManagerTakesThePlaceOfThePublishedImage(t *testing.T) {
	j := publishedJob(t, "capi-manager")
	for _, m := range assets.Release("").CoreManagers() {
		if err := os.WriteFile(filepath.Join(j.Binaries, m.ManifestsName()), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	binary := filepath.Join(j.Binaries, "capi-manager")
	set, providers, err := j.kindProviders(t.Context(), "", e2econfig.Installation{})
	// With cgo this binary is not static, and then it must be refused.
	notStatic := images.Static(binary)
	if notStatic != nil && strings.Contains(fmt.Sprint(err), notStatic.Error()) {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(set.Archives[providers[0].Image]); err != nil || len(set.Archives) != 1 {
		t.Errorf("the archives are %v: %v", set.Archives, err)
	}
	origins := install.Describe(providers).Origins
	if origins[0].Source != hostapi.FromBinaries || origins[0].Path != binary {
		t.Errorf("the user's manager has the origin %+v", origins[0])
	}
	if origins[1].Source != hostapi.FromPins {
		t.Errorf("a pinned manager has the origin %+v", origins[1])
	}
}

func TestAPublishedNodeHasNoPlaceForAUsersEtcd(t *testing.T) {
	_, _, err := publishedJob(t, "etcd").kindProviders(t.Context(), "", e2econfig.Installation{})
	if err == nil || !strings.Contains(err.Error(), "etcd is not used") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAStagingImageThatHasGoneIsBuilt(t *testing.T) {
	j := publishedJob(t)
	t.Setenv("PATH", j.Binaries)
	for status, hasGone := range []bool{false, true} {
		client := fmt.Appendf(nil, "#!/bin/sh\nexit %d\n", status)
		if err := os.WriteFile(filepath.Join(j.Binaries, "docker"), client, 0o700); err != nil {
			t.Fatal(err)
		}
		for _, m := range assets.Managers() {
			if got := j.hasExpired(t.Context(), "", m); got != (hasGone && m.Provider == "docker") {
				t.Errorf("when the client exits with %d, %s has expired: %t", status, m.Image, got)
			}
		}
	}
}
