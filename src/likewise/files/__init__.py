"""Bytes to cells and back, atomic writes, and the saved-model format."""
