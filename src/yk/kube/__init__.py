"""Scheduling the pods of a Kubernetes cluster. The command `yk kube` is public; the modules here are not."""
