"""Answering requests from a stored model. Every interface goes through here."""
