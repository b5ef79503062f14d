"""Opening the window, the keyboard and the sound device together."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from psychopy import logging

from ...data.study.sitting import SittingSettings
from ...errors import InputError
from .audio import Player

if TYPE_CHECKING:
    from .display import Display
    from .keys import Keys


class Desk(NamedTuple):
    display: "Display"
    keys: "Keys"


@contextmanager
def open_desk(
    player: Player, settings: SittingSettings, full_screen: bool, screen: int
) -> Iterator[Desk]:
    """The sound fades before the window goes, however the block ends."""
    logging.console.setLevel(logging.ERROR)
    try:
        from .display import Display  # the import itself needs a display

        display = Display(settings, full_screen, screen)
    except Exception as error:  # pyglet's errors share no class
        raise InputError(
            f"no window could be opened ({type(error).__name__}: {error}). A sitting needs a "
            "display with OpenGL. To try a study without one, add --simulate."
        ) from None
    from .keys import Keys

    with ExitStack() as stack:
        stack.enter_context(closing(display))
        stack.callback(player.fade_out)
        yield Desk(display, Keys())
