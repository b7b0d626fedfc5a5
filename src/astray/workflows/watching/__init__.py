"""The parts of `astray watch`."""
