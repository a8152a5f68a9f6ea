"""Trains a LoRA adapter on the vault's sessions, and keeps it only if it helps."""
