"""Changing what is served: promotions, rollbacks, the catalogue and A/B tests."""
