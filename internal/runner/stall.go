package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const stallQueryTimeout = 10 * time.Second

// describeStall says what is known of a cluster that did not come up, as clauses to add to an error.
func (r *run) describeStall(ctx context.Context, namespace, cluster string) string {
	clauses := r.askHost(ctx, namespace, cluster)
	if err, failed := r.addOnErrors.load(cluster); failed {
		clauses = append(clauses, "its workload manifests are not in place: "+err.Error())
	}
	if len(clauses) == 0 {
		return ""
	}
	return "; " + strings.Join(clauses, "; ")
}

func (r *run) askHost(ctx context.Context, namespace, cluster string) []string {
	if r.Host == nil || ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stallQueryTimeout)
	defer cancel()
	clauses := r.lastErrors(ctx, namespace)
	if r.Provider.MachineTroubles != nil {
		troubles, _ := r.Provider.MachineTroubles(ctx, cluster) // The stall is reported in any case.
		clauses = append(clauses, troubles...)
	}
	return clauses
}

// lastErrors quotes the infrastructure providers. Cluster API's own errors only repeat that they are waiting.
func (r *run) lastErrors(ctx context.Context, namespace string) []string {
	controllers, _ := r.Host.Controllers(ctx, namespace) // The stall is reported in any case.
	var clauses []string
	for _, controller := range controllers {
		if !strings.HasPrefix(controller.Provider, "infrastructure-") {
			continue
		}
		for _, line := range slices.Backward(controller.Log) {
			if _, cause, failed := line.Failure(); failed {
				clauses = append(clauses, fmt.Sprintf("the last error that %s logged is %q", controller.Name, cause))
				break
			}
		}
	}
	return clauses
}
