apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: dags, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./dags
  targetNamespace: default
  interval: 10m
  # The first attempt may come before the CRDs.
  retryInterval: 30s
  prune: true
  # Flux reads Dagwright's conditions as they are, so a broken Dag fails the Kustomization.
  wait: true
  timeout: 2m
