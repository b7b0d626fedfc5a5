"""The mathematics of graphs: von Neumann entropy and distances."""
