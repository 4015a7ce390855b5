// Package acceptance tests the runner itself on real management clusters, behind the build tag e2e.
package acceptance
