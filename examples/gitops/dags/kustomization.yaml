apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [nightly-report.yaml]
configMapGenerator:
  - name: variables
    literals: [report_bucket=reports]
    options:
      # Dagwright finds variables by this label, so an old copy under another name must not linger.
      disableNameSuffixHash: true
      labels: {dagwright.dev/variables: "true"}
