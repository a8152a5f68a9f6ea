"""Finding, writing, moving and deleting notes."""
