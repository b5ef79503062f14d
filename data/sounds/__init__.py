"""Reading sound files."""

import hashlib
import io
import re
from pathlib import Path

import numpy as np
import soundfile

from ...errors import InputError, located
from ...stimuli.scenes.limits import check_shape, check_sound
from ...stimuli.synthesis import Sound

SOUND_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"}
MP3_TOLERANCE = 0.02
MAX_TAG_BYTES = 2048
UNKNOWN_LENGTH = 2**31 - 2**16

# libsndfile reads what is left of a cut WAV, AIFF or Ogg file, and tells only its log.
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
_NO_LAST_PAGE = re.compile(r"(?i)(lacks|without) an end-of-stream|junk after the last page")
_CUT = "the file is truncated or damaged. Copy or export it again."


def is_sound(path: Path | str) -> bool:
    return Path(path).suffix.lower() in SOUND_SUFFIXES


def read_sound(path: Path | str, content: bytes | None = None) -> Sound:
    """Read a mono or stereo file, or its `content`. The header is checked before any sample."""
    with located(path):
        try:
            with Path(path).open("rb") if content is None else io.BytesIO(content) as stream:
                sound = _decode(stream)
        except OSError as error:
            raise InputError(f"cannot read it ({error.strerror}). Check the path.") from None
        check_sound(sound)
    return sound


def sounds_in(folder: Path | str) -> dict[str, Path]:
    """A folder's sound files, by name."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder of recordings.")
    found: dict[str, Path] = {}
    for path in sorted(Path(folder).iterdir()):
        if is_sound(path) and not path.name.startswith("."):
            if path.stem in found:
                raise InputError(f"{path} and {found[path.stem]} share a name. Rename one.")
            found[path.stem] = path
    if not found:
        raise InputError(f"{folder} holds no WAV, FLAC, Ogg, MP3 or AIFF file. Check the path.")
    return found


def file_sha256(path: Path | str) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _decode(stream: io.BufferedIOBase) -> Sound:
    try:
        file = soundfile.SoundFile(stream)
    except soundfile.LibsndfileError:
        raise InputError(
            "this is not a readable sound file, or it is truncated. Export it as WAV or FLAC."
        ) from None
    with file:
        chunks = _SHORT_CHUNK.findall(file.extra_info)
        # A program that writes to a pipe cannot know the length, and claims a huge one.
        is_cut = any(int(found) + 1 < int(claimed) < UNKNOWN_LENGTH for claimed, found in chunks)
        is_endless = file.format == "OGG" and not 0 < file.frames < 2**62
        if is_cut or is_endless or _NO_LAST_PAGE.search(file.extra_info):
            raise InputError(_CUT)
        check_shape(file.frames, file.channels, file.samplerate)
        try:
            samples = file.read(dtype="float32", always_2d=True)
        except soundfile.LibsndfileError:
            raise InputError(_CUT) from None
        if file.format == "MP3":
            # With no length header, libsndfile guesses the length, and stops there.
            missing = 1 - len(samples) / file.frames, _unread(stream)
            if max(missing) > MP3_TOLERANCE:
                raise InputError(
                    "the MP3 is truncated, or does not state its length. Convert it to WAV."
                )
        elif len(samples) < file.frames:
            raise InputError(_CUT)
        return Sound(np.asarray(samples), file.samplerate)


def _unread(stream: io.BufferedIOBase) -> float:
    """The share of the file that is left, beyond what a closing tag might take."""
    return (len(stream.read()) - MAX_TAG_BYTES) / stream.tell()
