"""What sleep learns from use: the focus, ranking weights, pins and edges."""
