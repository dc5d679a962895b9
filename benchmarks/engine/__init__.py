"""Jobs, and where they run and are stored."""
