"""Commands about recorded sound scenes."""

import typer

app = typer.Typer()
