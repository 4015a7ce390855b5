package pki_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

func issue(t *testing.T) (authority, issued pki.Pair) {
	t.Helper()
	authority, err := pki.NewAuthority("authority")
	if err != nil {
		t.Fatal(err)
	}
	issued, err = authority.Issue(pkix.Name{CommonName: "server"}, "localhost", "127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	return authority, issued
}

func TestACertificateServesItsHostsAndIdentifiesAClient(t *testing.T) {
	authority, issued := issue(t)
	certificate, err := issued.TLS()
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.Cert)
	for name, options := range map[string]x509.VerifyOptions{
		"by name":           {DNSName: "localhost"},
		"by address":        {DNSName: "127.0.0.1"},
		"as a client":       {KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}},
		"with a slow clock": {CurrentTime: time.Now().Add(-time.Minute)},
	} {
		options.Roots = roots
		if _, err := certificate.Leaf.Verify(options); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := certificate.Leaf.VerifyHostname("other"); err == nil {
		t.Error("it is valid for another host")
	}
}

func TestAWrittenPairLoadsAndIsPrivate(t *testing.T) {
	_, issued := issue(t)
	dir := filepath.Join(t.TempDir(), "new", "folder")
	if err := issued.Write(dir); err != nil {
		t.Fatal(err)
	}
	key := filepath.Join(dir, "tls.key")
	if _, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), key); err != nil {
		t.Error(err)
	}
	if info, err := os.Stat(key); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v and %v", info, err)
	}
}
