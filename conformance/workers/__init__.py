"""Programs that import Airflow or Dagwright once, and then run one case after another. Each has its own environment."""
