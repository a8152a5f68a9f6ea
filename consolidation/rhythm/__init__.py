"""When a sleep is due, and how deep it should be."""
