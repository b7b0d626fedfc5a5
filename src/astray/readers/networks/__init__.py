"""Readers of graphs, of series of them and of layers."""
