"""The routes in force, and the series of graphs that they make."""
