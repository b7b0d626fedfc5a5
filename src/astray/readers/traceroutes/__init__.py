"""Readers of traceroutes."""
