apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: dagwright, namespace: flux-system}
spec:
  url: https://git.example.com/dagwright.git
  ref: {branch: main}
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: dagwright, namespace: flux-system}
spec:
  interval: 1h
  releaseName: dagwright
  targetNamespace: dagwright
  install: {createNamespace: true}
  chart:
    spec:
      chart: ./charts/dagwright
      sourceRef: {kind: GitRepository, name: dagwright}
  values:
    image: {repository: registry.example.com/dagwright, tag: 0.1.0}
    namespaces: [default]
