"""Arrangements of jobs, and arithmetic on their predictions."""
