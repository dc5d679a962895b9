"""The Gaussian process: its kernel, how that is learnt, and the patches that it predicts from."""
