package suite

import (
	"runtime"

	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// A scenario mostly waits, so a core can carry several. Under Ginkgo each is a process.
const (
	scenariosPerCore = 5
	maxScenarios     = 24
	baseMiB          = 1500
	scenarioMiB      = 150
)

// Parallelism is how many scenarios this machine can run at once.
func Parallelism() int {
	n := min(scenariosPerCore*runtime.GOMAXPROCS(0), maxScenarios)
	if available := process.AvailableMiB(); available > 0 {
		n = min(n, (available-baseMiB)/scenarioMiB)
	}
	return max(n, 1)
}
