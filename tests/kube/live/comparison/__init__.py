"""Generated clusters in which yk and kube-scheduler are asked about the same pods, one node at a time."""
