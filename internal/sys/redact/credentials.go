package redact

import (
	"encoding/base64"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Shorter values would match ordinary words. One that is named as a credential gets the benefit of the doubt.
const (
	shortestCredential = 4
	shortestSecret     = 8
)

var (
	credentialName = regexp.MustCompile(`(?i)passw|secret|token|credential|(^|_)pass$|key$|b64|base64|kubeconfig_?data`)
	// A name such as SECRET_NAME says where a credential is, and is none.
	locatorName = regexp.MustCompile(`(?i)(name|namespace|file|path|dir|ref|url|ttl)$`)
	setting     = regexp.MustCompile(`([\w.-]+)"?[ \t]*[:=][ \t]*["']?([^\s"',]+)`)
)

func isCredential(name, value string) bool {
	if len(value) < shortestCredential || value == "true" || value == "false" {
		return false
	}
	return credentialName.MatchString(name) && !locatorName.MatchString(name)
}

// Credentials returns the values of the variables that are named as credentials, here or in the environment.
func Credentials(variables map[string]string) []string {
	var values []string
	for name, value := range variables {
		if isCredential(name, value) {
			values = append(values, value)
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if isCredential(name, value) && len(value) >= shortestSecret {
			values = append(values, value)
		}
	}
	return values
}

// SecretData returns the values in the Secrets among some objects.
func SecretData(objects ...*unstructured.Unstructured) []string {
	var values []string
	for _, o := range objects {
		if o.GetKind() != "Secret" {
			continue
		}
		data, _, _ := unstructured.NestedStringMap(o.Object, "data")
		for key, encoded := range data {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			if isConfidential(o, key, string(decoded)) {
				values = append(values, string(decoded))
			}
		}
		stringData, _, _ := unstructured.NestedStringMap(o.Object, "stringData")
		for key, value := range stringData {
			if isConfidential(o, key, value) {
				values = append(values, value)
			}
		}
	}
	return values
}

// isConfidential reports whether one of a Secret's values must be hidden.
func isConfidential(secret *unstructured.Unstructured, key, value string) bool {
	if isCredential(key, value) {
		return true
	}
	repeatsMetadata := value == secret.GetNamespace() || strings.HasPrefix(secret.GetName(), value)
	public := key == "format" || repeatsMetadata
	return !public && len(value) >= shortestSecret
}

// nestedCredentials finds those inside a value that is base64, or a file of settings.
func nestedCredentials(text string) []string {
	var nested []string
	decoded, err := base64.StdEncoding.DecodeString(text)
	isEncodedText := err == nil && utf8.Valid(decoded)
	if isEncodedText && len(decoded) >= shortestSecret {
		nested = append(nested, string(decoded))
	}
	for _, match := range setting.FindAllStringSubmatch(text, -1) {
		name, value := match[1], match[2]
		if isCredential(name, value) && len(value) >= shortestSecret {
			nested = append(nested, value)
		}
	}
	return nested
}
