"""Clustering: groups records into entities, from scores, exact rules and stewards' decisions."""

from mdm_platform.stages.clustering.stage import cluster, cluster_changes

__all__ = ["cluster", "cluster_changes"]
