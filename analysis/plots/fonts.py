"""Drawing users' labels in any script."""

import logging
import re
from functools import cache

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

# Journals ask for Arial. DejaVu Sans comes with Matplotlib, so it is always there.
_USUAL = "Arial", "Liberation Sans", "DejaVu Sans"
# For other scripts, these come with Windows, macOS and Linux, and are tried before any other font.
_PREFERRED = (
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    *("Hiragino Sans", "Arial Unicode MS", "Noto Sans CJK JP", "Noto Sans Devanagari"),
)
_WEIGHTS = 400, 500  # regular and medium

_log = logging.getLogger(__name__)
# Some scripts' fonts come in medium weight alone, which Matplotlib would report for each size.
logging.getLogger(font_manager.__name__).addFilter(
    lambda record: not re.search("font weight normal .* now using 500", record.getMessage())
)


def families(text: str = "") -> list[str]:
    """The installed fonts in which the characters of `text` are looked for, in turn."""
    usual = [name for name in _USUAL if name in _installed()]
    needed = (_family_with(character) for character in text if not character.isascii())
    return list(dict.fromkeys([*usual, *filter(None, needed)]))


def drawable(text: str) -> str:
    """`text`, with each character that no font has as its code, so that labels stay distinct."""
    return "".join(c if c.isascii() or _family_with(c) else _code_of(c) for c in text)


@cache
def _installed() -> dict[str, str]:
    """Each upright family's file, in the order in which they are tried."""
    files = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        # The last resort has every character, as a box.
        if font.style == "normal" and font.weight in _WEIGHTS and "LastResort" not in font.fname
    }
    order = *_USUAL, *_PREFERRED, *sorted(files)
    return {name: files[name] for name in order if name in files}


@cache
def _family_with(character: str) -> str | None:
    return next((name for name in _installed() if ord(character) in _characters(name)), None)


@cache
def _characters(family: str) -> frozenset[int]:
    try:
        font = FT2Font(_installed()[family])
    except (OSError, RuntimeError):  # removed since Matplotlib listed it
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())


def _code_of(character: str) -> str:
    _say_once()
    return f"[{ord(character):X}]"


@cache
def _say_once() -> None:
    _log.warning(
        "No installed font has some characters of your labels, so PNG and PDF figures show their "
        "Unicode numbers. SVG figures and tables have them in full. To mend this, install a font "
        "such as Noto Sans CJK, and delete Matplotlib's list of fonts in %s.",
        matplotlib.get_cachedir(),
    )
