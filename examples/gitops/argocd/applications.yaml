apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: dagwright, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/dagwright.git
    targetRevision: main
    path: charts/dagwright
    helm:
      valuesObject:
        image: {repository: registry.example.com/dagwright, tag: 0.1.0}
        namespaces: [default]
  destination: {server: https://kubernetes.default.svc, namespace: dagwright}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: dags, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/workflows.git
    targetRevision: main
    path: dags
  destination: {server: https://kubernetes.default.svc, namespace: default}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # Large Dags need a server-side apply. The retries cover a first sync that comes before the CRDs.
    syncOptions: [ServerSideApply=true, SkipDryRunOnMissingResource=true]
    retry: {limit: 10}
