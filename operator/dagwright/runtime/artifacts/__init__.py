"""Storing and fetching artifacts in a pod. Only a task that has files pays for loading this."""
