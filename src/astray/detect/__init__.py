"""From routes and graphs to scores, error rates and events."""
