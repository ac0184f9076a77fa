"""Code that several DAGs share."""
