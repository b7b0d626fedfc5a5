"""Sets of routers that interact, and those that predict the others."""
