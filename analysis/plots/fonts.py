"""Drawing users' labels in any script."""

import logging
from functools import cache

from matplotlib import font_manager

# Matplotlib's own font, then those that come with Windows, macOS and Linux for other scripts.
_FAMILIES = (
    *("DejaVu Sans", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI"),
    *("Leelawadee UI", "Arial Unicode MS", "Hiragino Sans", "Noto Sans CJK JP"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)

_log = logging.getLogger(__name__)


@cache
def families() -> list[str]:
    """The installed fonts in which a character is looked for, in turn."""
    installed = set(font_manager.get_font_names())
    return [name for name in _FAMILIES if name in installed]


def drawable(text: str) -> str:
    """`text`, with each character that no font has as its code, so that labels stay distinct."""
    return "".join(c if c.isascii() or _has_glyph(c) else _code_of(c) for c in text)


@cache
def _has_glyph(character: str) -> bool:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in families())
    return any(font.get_char_index(ord(character)) for font in fonts)


def _code_of(character: str) -> str:
    _say_once()
    return f"[{ord(character):X}]"


@cache
def _say_once() -> None:
    _log.warning(
        "No installed font has some characters of your labels, so figures show their Unicode "
        "numbers. The tables have them in full. A font such as Noto Sans CJK mends this."
    )
