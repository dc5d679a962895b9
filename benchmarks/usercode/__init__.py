"""Code that users bring: models, feature functions and transformers."""
