"""What happens when a disk is full or read-only, a database is damaged or too new, or the clock jumps."""
