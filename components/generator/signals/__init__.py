"""The signals that order candidates, and the counts behind them."""
