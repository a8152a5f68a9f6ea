"""The gate: a change is kept only if recall on the vault's probes holds."""
