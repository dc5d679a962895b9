"""The same models over many tables, with one board."""
