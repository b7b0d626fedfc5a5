"""Speed, accuracy and the papers' experiments. Each module runs alone: `python -m benchmarks.NAME`."""
