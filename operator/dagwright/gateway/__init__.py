"""`dagwright server`: the pages, the REST API and webhooks, for a whole team.

It acts with its own ServiceAccount, once Kubernetes RBAC has said that the caller may. It keeps nothing but caches.
"""
