"""Ways to show a result. Text from the input is never trusted to be only text."""


def printable(text: str) -> str:
    """With control characters spelt out, so that no terminal acts on them."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
