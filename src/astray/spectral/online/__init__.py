"""The parts of `EntropyTracker`."""
