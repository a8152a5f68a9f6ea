"""Long computations in chunks, here or on other machines."""
