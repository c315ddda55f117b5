apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: befund
    includeSelectors: true
resources:
  - deployment.yaml
  - service.yaml
  - model-store.yaml
  - scaling.yaml
  - network-policy.yaml
