"""One file a model. Its name, with `-` for `_`, is the name on the command line."""
