"""The click ranker, after DTE (Decoupled Temporal Encoding)."""
