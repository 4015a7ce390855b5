// Package e2e holds Capsize's own Ginkgo suites, behind the build tag e2e.
package e2e
