"""What a pod's volumes ask of its node, and binding the claims that wait for a first consumer."""
