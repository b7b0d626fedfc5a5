"""What astray works on: batches of routes, graphs, labels and time windows."""
