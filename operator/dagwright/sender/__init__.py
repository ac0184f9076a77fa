"""What runs in the pod that delivers notifications."""
