"""What a file's text means, and how to change part of it."""
