"""The 9th-place write-up: its preset, its data and its findings."""
