"""The admission webhook: it hands pods to yk, vouches for their users, and checks the ConfigMaps."""

from yk.kube.webhook.server import Webhook

__all__ = ["Webhook"]
