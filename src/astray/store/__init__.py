"""What is written to disk: output folders, saved baselines and checkpoints."""
