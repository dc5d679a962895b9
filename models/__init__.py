"""The adapter contract, the adapters, and the one trainer for all nets."""
