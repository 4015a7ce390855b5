package cloudproxy

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// peekBytes is how much of a body is searched for names and IDs. The rest is passed on unread.
const peekBytes = 1 << 20

var operationName = regexp.MustCompile(`^[A-Za-z0-9]{1,64}$`)

// A call is one request to the cloud.
type call struct {
	method, path string
	// operation is set for an API that has many at one path.
	operation string
	// text is the URL and the start of the body, in lower case.
	text string
	// credential is a digest of the headers that can carry one.
	credential [sha256.Size]byte

	// cluster is empty if the call belongs to none that is known.
	cluster, name string
}

func readCall(r *http.Request) (*call, error) {
	body, err := peek(&r.Body)
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(body)) // What can be read of it is enough.
		for key, values := range form {
			query[key] = append(query[key], values...)
		}
	}
	text := []string{r.URL.Path, string(body)}
	for _, values := range query {
		text = append(text, values...)
	}
	credentials := r.Header.Get("Authorization") + r.Header.Get("X-Auth-Token") + r.Header.Get("Cookie")
	return &call{
		method:     r.Method,
		path:       "/" + strings.TrimPrefix(r.URL.EscapedPath(), "/"),
		operation:  operationOf(r.Header, query),
		text:       strings.ToLower(strings.Join(text, " ")),
		credential: sha256.Sum256([]byte(credentials)),
	}, nil
}

// operationOf reads the places in which AWS and CloudStack name an operation.
func operationOf(header http.Header, query url.Values) string {
	target := header.Get("X-Amz-Target")
	afterService := target[strings.LastIndex(target, ".")+1:]
	for _, name := range []string{query.Get("Action"), query.Get("command"), afterService} {
		if operationName.MatchString(name) {
			return name
		}
	}
	return ""
}

func (c *call) segments() []string { return strings.Split(strings.Trim(c.path, "/"), "/") }

// peek returns the start of a body, and leaves the whole of it to be read.
func peek(body *io.ReadCloser) ([]byte, error) {
	rest := *body
	start, err := io.ReadAll(io.LimitReader(rest, peekBytes))
	if err != nil {
		return nil, err
	}
	*body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), rest), rest}
	return start, nil
}

// readReply returns the start of a reply's body, decompressed.
func readReply(reply *http.Response) ([]byte, error) {
	start, err := peek(&reply.Body)
	if err != nil || len(start) == 0 || reply.Header.Get("Content-Encoding") != "gzip" {
		return start, err
	}
	plain, err := gzip.NewReader(bytes.NewReader(start))
	if err != nil {
		return nil, err
	}
	start, _ = io.ReadAll(io.LimitReader(plain, peekBytes)) // A long reply was cut short above.
	return start, nil
}
