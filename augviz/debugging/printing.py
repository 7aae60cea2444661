"""Make text that quotes file names safe to print."""


def printable(text: str, keep: str = "") -> str:
    """Replace control characters, except those in `keep`, so that none can command a terminal."""
    return "".join(c if c.isprintable() or c in keep else "?" for c in text)
