"""What sleep is not sure enough to do by itself, and what people decide about it."""
