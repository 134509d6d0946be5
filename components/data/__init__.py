"""Reading, checking, splitting and simulating event logs."""
