"""Find unusual routes and topology changes in networks, and name the routers behind them."""
