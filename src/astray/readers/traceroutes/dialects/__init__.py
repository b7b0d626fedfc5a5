"""Traces as tools print them: a module for each family of lines, and `transcript` to join the lines."""
