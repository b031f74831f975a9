# In no kustomization, so that `kubectl delete -k` leaves the namespace and its ConfigMaps alone.
apiVersion: v1
kind: Namespace
metadata:
  name: yunikorn
