"""Where dreams come from: the vault as REM sees it, and the evidence for a connection."""
