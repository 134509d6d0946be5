"""Training and refreshing the network, and fitting the blend."""
