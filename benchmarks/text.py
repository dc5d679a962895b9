"""Users' text in a terminal."""


def printable(text: str) -> str:
    """Users' text may hold line breaks or terminal codes; show those as escapes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
