"""What every model shares: column kinds, feature recipes, discovery and the fold splitter."""
