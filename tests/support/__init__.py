"""The real parts that tests run against: databases, a cluster, the image, the chart and the operator."""
