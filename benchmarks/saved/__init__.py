"""Saved models: their files, how they are written, and how they score new rows."""
