"""Write docs/python.md from the docstrings of the names that `unbraid` exports."""

import dataclasses
import inspect
import re
import typing
from functools import cached_property
from pathlib import Path

import unbraid

PAGE = Path(__file__).parents[1] / "docs/python.md"
HEADER = """# Python reference

`import unbraid as ub` gives these names. A function returns a result, which writes nothing until
its `.save()`. Bad input raises `ub.InputError`, and progress goes to the `unbraid` logger.
`scripts/python_reference.py` makes this page from the docstrings.
"""
SECTION = re.compile(r"^(\w[\w ]+)\n-{3,}\n", re.MULTILINE)
LISTS = "Parameters", "Attributes", "Returns", "Raises"


def as_markdown(docstring):
    summary, *parts = SECTION.split(docstring.replace("``", "`"))
    blocks = [summary.strip()]
    for title, text in zip(parts[::2], parts[1::2], strict=True):
        if title in LISTS:
            entries = re.findall(r"^(\S.*)\n?((?:[ ].*\n?)*)", text, re.MULTILINE)
            lines = [f"- `{name}`: {' '.join(about.split())}" for name, about in entries]
            blocks.append(f"{title}:\n\n" + "\n".join(lines))
        elif title == "Examples":
            blocks.append(f"```pycon\n{re.sub(r' *# doctest.*', '', text).strip()}\n```")
        else:
            blocks.append(text.strip())
    return "\n\n".join(blocks)


def arguments(function):
    """Without annotations, and with only those defaults that are short and plain."""
    shown = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(name.startswith("*") for name in shown):
            shown.append("*")
        text = str(each.replace(annotation=each.empty))
        is_plain = len(text) < 40 and "<" not in text
        shown += [text if is_plain else f"{each.name}=…"] * (each.name not in ("self", "cls"))
    return f"({', '.join(shown)})"


def members(kind):
    """A line for each documented method or property that is unbraid's own."""
    own = [each for each in kind.__mro__ if each.__module__.startswith("unbraid")]
    found = {name: value for each in own[::-1] for name, value in vars(each).items()}
    for name, value in sorted(found.items()):
        is_method = inspect.isfunction(value) or isinstance(value, classmethod)
        is_shown = is_method or isinstance(value, property | cached_property)
        if is_shown and not name.startswith("_") and value.__doc__:
            call = arguments(getattr(kind, name)) if is_method else ""
            text = as_markdown(inspect.cleandoc(value.__doc__))
            yield f"**`.{name}{call}`** {text}"


def entry(title, value):
    blocks = [f"## `{title}`", as_markdown(inspect.cleandoc(value.__doc__))]
    if inspect.isclass(value):
        return [*blocks, *members(value)]
    return [blocks[0], f"`ub.{title}{arguments(value)}`", blocks[1]]


def page():
    exported = {name: getattr(unbraid, name) for name in unbraid.__all__}
    blocks, described = [HEADER.strip()], set(exported.values())
    for name, value in exported.items():
        blocks += entry(name, value)
        result = typing.get_type_hints(value).get("return") if inspect.isfunction(value) else None
        if dataclasses.is_dataclass(result) and result not in described:
            described.add(result)
            blocks += [f"It returns this `{result.__name__}`:", *entry(name, result)[1:]]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
