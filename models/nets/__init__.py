"""What the Keras nets share, with one trainer for all."""
