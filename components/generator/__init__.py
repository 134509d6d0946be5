"""The next-item generator, after ChronoID."""
