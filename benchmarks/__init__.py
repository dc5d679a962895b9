"""Data sources, the runner, statistics, reports and commands."""
