"""Metrics, their intervals and verdicts, and blends of predictions."""
