"""How a run's changes are committed, and taken back."""
