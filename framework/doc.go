// Package framework runs chaos scenarios against a Cluster API management cluster
// and judges them.
//
// Load a Provider, Select scenarios, Start an Environment, Run each one, and Finish.
// To add them to a Ginkgo suite, use package e2e.
package framework
