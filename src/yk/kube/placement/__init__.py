"""Where Kubernetes lets a pod run, as labels and constraints for the engine. See docs/kubernetes-placement.md."""

from yk.kube.placement.facade import Description, Placement, Unplaceable
from yk.kube.volumes.claims import VolumeError
from yk.kube.volumes.matching import Plan

__all__ = ["Description", "Placement", "Plan", "Unplaceable", "VolumeError"]
