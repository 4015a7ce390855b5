// Package chaos describes what to do to a cluster: scenarios, the triggers they
// wait for and the faults they inject. Package framework runs them.
//
// Everything here speaks the Cluster API contract and names no provider.
package chaos
