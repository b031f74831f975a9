apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: yunikorn
resources:
  - rbac.yaml
  - webhooks.yaml
