"""The vault's concept graph, its communities, and the names in it."""
