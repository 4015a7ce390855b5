// Package runner runs a scenario against a management cluster and records what happens. It gives no
// verdict: package check judges the record. To follow a scenario, start at Env.Run in run.go.
package runner
