"""One module for each command, joining readers, detection and output."""
