apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
images:
  - {name: befund, newTag: cuda}
patches:
  - path: gpu.yaml
