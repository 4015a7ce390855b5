package main

import (
	"context"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/capsize-e2e/capsize/internal/report"
)

// cleanupGrace is how long clean-up may go on after SIGTERM. Whoever sends that kills soon
// after: Docker, for one, in 10 s.
const cleanupGrace = 7 * time.Second

// untilTerminated returns the report of a run, or else that of soFar if the run outlasts SIGTERM by the grace.
// A second SIGTERM changes nothing, since timeout(1) sends two.
func untilTerminated(run, soFar func() report.Report) report.Report {
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	reports := make(chan report.Report, 1)
	go func() { reports <- run() }()
	select {
	case r := <-reports:
		return r
	case <-terminated.Done():
	}
	select {
	case r := <-reports:
		return r
	case <-time.After(cleanupGrace):
		return markUnfinished(soFar())
	}
}

// markUnfinished says in a report that its run was given up on.
func markUnfinished(r report.Report) report.Report {
	const note = "interrupted by SIGTERM before clean-up had finished; `capsize clean` removes or names what is left"
	r.Error = strings.TrimSpace(note + "\n" + r.Error)
	return r
}
