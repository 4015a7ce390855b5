package diagnose

// clusterGone is an object that has outlived its Cluster.
func clusterGone() cause {
	return cause{
		reason:    "ClusterGone",
		appliesTo: situation.needsOnlyItsController,
		detect:    detectGoneCluster,
		isDue:     afterLag,
	}
}

func detectGoneCluster(a *analysis, o *object) []finding {
	if !a.hasLostCluster(o) {
		return nil
	}
	return blameLoss(o, "its Cluster, "+o.Cluster+", is gone")
}

func (g *graph) hasLostCluster(o *object) bool { return g.isGone(g.clusterOf(o), clusterRef(o)) }
