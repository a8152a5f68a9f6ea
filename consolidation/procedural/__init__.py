"""Sequences of actions that several sessions share, and the notes that tell them."""
