"""Commands for collecting and summarising data."""

import typer

app = typer.Typer()
