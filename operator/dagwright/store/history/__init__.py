"""What people ask about runs. Every answer is bounded, stays within one namespace, and holds no sensitive value."""
