"""From replayed sessions to statements in linked notes."""
