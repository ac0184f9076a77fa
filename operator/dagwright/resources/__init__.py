"""The Kubernetes resources, as the models that the CRDs and the field reference are made from."""
