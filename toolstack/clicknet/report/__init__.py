"""A run's result as HTML: `page` writes `report.html`, and `summary` is what a notebook shows."""
