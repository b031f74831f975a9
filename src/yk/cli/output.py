"""Printing text that came from a user's file."""

import typer


def say(text: str, *, err: bool) -> None:
    """Print one line, with any control characters spelt out and not sent to the terminal."""
    typer.echo("".join(character if character.isprintable() else repr(character)[1:-1] for character in text), err=err)
