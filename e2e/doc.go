// Package e2e adds Capsize's scenarios to a provider's own Ginkgo suite.
//
// Importing it registers no flag, hook or spec. Call ChaosSpec or ScenarioSpec inside a
// Describe of your own, or DeleteClusterAndCheck from a spec that you already have.
// They use the suite's management cluster as it is, and install nothing.
package e2e
