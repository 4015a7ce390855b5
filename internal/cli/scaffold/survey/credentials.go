package survey

import (
	"regexp"
	"slices"
	"strings"
)

// These are wider than the rules of redaction. A value that is wrongly left out costs the user a line,
// and a credential that is wrongly copied may be committed.
var (
	credentialName = regexp.MustCompile(`(?i)passw|passphrase|secret|token|cred|b64|base64|kubeconfig|` +
		`(^|_)(pass|pwd|psk|pat|priv|auth|certs?|user(name)?|login|client_?id|key_?id)(_|$)|private_?key|keys?$`)
	locatorName = regexp.MustCompile(`(?i)_(name|namespace)$`)
	// credentialValue matches a key or certificate, a URL with a user or a query, a setting, and well-known tokens.
	credentialValue = regexp.MustCompile(`-----BEGIN|^(ssh|ecdsa)-\S+ |://[^/]*@|:\S+@|\?\S+=|` +
		`(?i:passw|secret|token|key)\w*"? *[:=]|\b(AKIA|ASIA|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|eyJ|sk[-_])`)
	longWord = regexp.MustCompile(`[A-Za-z0-9+=]{20,}`)
)

// namesLocator holds for a name such as SECRET_NAME, which says where a credential is, and is none.
func namesLocator(name string) bool {
	return locatorName.MatchString(name) && !strings.HasSuffix(strings.ToUpper(name), "USER_NAME")
}

func namesCredential(name string) bool {
	return credentialName.MatchString(name) && !namesLocator(name)
}

func looksLikeCredential(value string) bool {
	return credentialValue.MatchString(value) || slices.ContainsFunc(longWord.FindAllString(value, -1), looksRandom)
}

// looksRandom tells hexadecimal and base64 from a long word.
func looksRandom(word string) bool {
	return strings.ContainsAny(word, "0123456789+=") || word != strings.ToLower(word)
}
