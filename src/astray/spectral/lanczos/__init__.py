"""Stochastic Lanczos quadrature: the true entropy and divergence of large graphs, with a 95% error."""
