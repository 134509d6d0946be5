"""Views of a log and of a codebook, as tables for people to look at."""
