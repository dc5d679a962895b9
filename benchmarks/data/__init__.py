"""From files, a DataFrame or the generator to a checked, typed and split dataset."""
