package crashes

import (
	"regexp"
	"strings"
)

// unreachable is a request to an API server that got no answer. Its paths keep a provider's cloud out.
var unreachable = regexp.MustCompile(`https://[^/\s]+/(?:api|api/v1\S*|apis|apis/\S+|version)(?:\?\S*)?\\?": .*` +
	`(?:connection refused|connection reset|no route to host|[Tt]imeout|deadline exceeded|connection lost|EOF)` +
	`|the server is currently unable to handle the request` +
	`|the server was unable to return a response in the time allotted` +
	`|etcdserver: (?:request timed out|leader changed)`)

// signs are what a log shows of why its process might end.
type signs struct {
	// working means that a controller has begun, so that the manager's start is over.
	working        bool
	lostLease      bool
	apiUnreachable bool
	// fatal means that the runtime began to end the process, whether or not a stack followed.
	fatal bool
}

func (s *signs) note(line string, from source) {
	// The first may have been rotated out of the log.
	if strings.Contains(line, "Starting workers") || strings.Contains(line, "reconcileID") {
		s.working = true
	}
	// A manager that stops for any other reason gives up its lease, and logs that in the same words.
	lost := strings.Contains(line, "leader election lost") || strings.Contains(line, "leaderelection lost")
	if lost && !strings.Contains(line, "after stop sequence was engaged") {
		s.lostLease = true
	}
	if !s.working && unreachable.MatchString(line) {
		s.apiUnreachable = true
	}
	if from == printed {
		s.fatal = true
	}
}

// excuse says how an overloaded cluster made the process give up, if the log shows that.
func (l *Log) excuse() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.signs.lostLease {
		return "it lost its leader lease"
	}
	words := lastWords(strings.Join(l.tail, "\n"))
	refused := !l.signs.working && unreachable.MatchString(words)
	// Caches also fail to fill for want of a role or a CRD, which is the provider's doing.
	cachesBlocked := l.signs.apiUnreachable && strings.Contains(words, "caches to sync")
	if refused || cachesBlocked {
		return "it could not reach the API server as it started"
	}
	return ""
}
