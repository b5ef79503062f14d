"""Study files: a paradigm, its conditions, and how often each is heard."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, located, suggestion
from ...stimuli.paradigms import PARADIGMS, Paradigm
from ...stimuli.quantities import Settings
from ...stimuli.synthesis import SoundSettings
from ...stimuli.tasks import Task
from ...stimuli.tokens import Token
from ...stimuli.tones import ToneSequence
from ...stimuli.trials import Condition, Trial
from ..io.durable import write_whole
from ..io.text import decode, read_bytes
from ..tone_tables import read_tones
from .adaptive import AdaptiveSettings
from .conditions import crossed_conditions, describe, easy_cases, lower_keys
from .files import STORED, StudyFiles
from .instructions import Instructions
from .sections import (
    MAX_TRIALS,
    StudyFile,
    adaptive_of,
    blocked_by_of,
    refuse_misplaced,
    refuse_unused,
    staircase_of,
)
from .sitting import SittingSettings
from .staircase import Staircases, StaircaseSettings
from .tokens import read_head, read_token

# Stored beside `Study.sha256`. The hashes of 0.1.0 (version 1) cannot be compared with today's.
HASH_VERSION = 2


@dataclass(frozen=True)
class Study:
    """A checked study file. Make one with `unbraid.load_study`.

    `text` is the file as written, with a record of any files that it names. `files` holds their
    contents, under the names that stored copies have, and `file_hashes` their hashes, under the
    names that the study gives. `easy` holds a plain case of each answer, for examples, practice
    and catch trials. `blocked_by` names the condition columns that change only between blocks.
    """

    name: str
    paradigm: str
    conditions: tuple[Paradigm, ...]
    repeats: int
    sound: SoundSettings
    text: str
    sitting: SittingSettings
    easy: tuple[Paradigm, ...]
    instructions: Instructions
    adaptive: AdaptiveSettings | None = None
    staircase: StaircaseSettings | None = None
    blocked_by: tuple[str, ...] = ()
    tokens: Mapping[str, Token] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    file_hashes: Mapping[str, str] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        return self.conditions[0].task

    @cached_property
    def sha256(self) -> str:
        """The study's identity: a hash of what it means, blind to comments and layout.

        Values at their defaults are left out, so a setting that a later version adds does not
        change it. To compare with a stored study, parse the stored text: see `means`.
        """
        usual_words = Instructions.for_paradigm(self.conditions[0], {})
        meaning = {
            "name": self.name,
            "paradigm": self.paradigm,
            "repeats": self.repeats,
            "conditions": [_chosen(each) for each in self.conditions],
            "easy": [_chosen(each) for each in self.easy],
            "sound": _chosen(self.sound),
            "sitting": _chosen(self.sitting),
            "text": {
                key: text for key, text in self.instructions if (key, text) not in usual_words
            },
            "adaptive": self.adaptive and _chosen(self.adaptive),
        }
        tokens = {n: [type(t).__name__, _chosen(t)] for n, t in self.tokens.items()}
        optional = {"blocked_by": self.blocked_by, "tokens": tokens}
        meaning |= {"staircase": _chosen(self.staircase)} if self.staircase else {}
        meaning |= {key: value for key, value in optional.items() if value}
        return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()

    def means(self, text: str) -> bool:
        """Whether the study file `text`, as a journal or a dataset holds it, is this study."""
        return text == self.text or parse_study(text).sha256 == self.sha256

    def changed_files(self, text: str) -> list[str]:
        """Those of its files that are not the ones recorded in the stored study file `text`."""
        recorded = parse_study(text).file_hashes
        return [name for name, own in self.file_hashes.items() if recorded.get(name, own) != own]

    def store_files(self, folder: Path, sync: bool) -> None:
        """Keep its files where a copy of `text` in `folder` will find them."""
        for name, content in self.files.items():
            if not (path := folder / STORED / name).exists() or path.read_bytes() != content:
                write_whole(path, content, sync)

    def save(self, path: Path | str) -> None:
        """Write the study's TOML to a new file, to edit."""
        if (path := Path(path)).exists():
            raise InputError(f"{path} exists already. Choose another name.")
        path.write_bytes(self.text.encode())

    def check_audible(self) -> None:
        """Refuse a study whose tones differ in a way that can be simulated, but not played."""
        with located(self.name):
            for condition in (*self.conditions, *self.easy):
                condition.check_audible()

    def tones_from(self, tones_file: Path | str) -> ToneSequence:
        """A tone table of this study, with its tokens, ready for `synthesise`.

        Examples
        --------
        >>> study = load_study("data/sourcedata/studies/mine.toml")  # doctest: +SKIP
        >>> synthesise(study.tones_from(f"data/{row.tones_file}"), study.sound)  # doctest: +SKIP
        """
        return replace(read_tones(tones_file), tokens=self.tokens)

    @cached_property
    def blocks(self) -> list[list[int]]:
        """The indices into `conditions` of each block. Without `blocked_by` there is one."""
        blocks: dict[tuple[object, ...], list[int]] = {}
        for index, condition in enumerate(self.conditions):
            values = describe(condition) if self.blocked_by else {}
            blocks.setdefault(tuple(map(values.get, self.blocked_by)), []).append(index)
        return list(blocks.values())

    def block_order(self, rng: np.random.Generator) -> list[list[int]]:
        """`blocks`, shuffled. Nothing is drawn if there is only one."""
        if len(self.blocks) == 1:
            return self.blocks
        return [self.blocks[at] for at in rng.permutation(len(self.blocks))]

    def staircases(self, seed: int) -> Staircases:
        """One listener's tracks: in each block, `repeats` rounds with one for every condition."""
        rounds = [
            (number, [self.conditions[index] for index in block])
            for block in self.block_order(np.random.default_rng(seed))
            for number in range(1, self.repeats + 1)
        ]
        return Staircases(self.staircase or StaircaseSettings(), rounds, seed)

    @cached_property
    def condition_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for each in self.conditions for key in describe(each)))

    def order(self, rng: np.random.Generator) -> list[tuple[int, bool]]:
        """Each trial's index into `conditions`, and whether it is a "different" trial.

        Each block has `repeats` rounds, each with its conditions in a new order. In a task that
        compares, exactly half of each condition's trials are "different".
        """
        halves = (np.arange(self.repeats) % 2 == 1) & self.task.compares
        different = [rng.permutation(halves) for _ in self.conditions]
        return [
            (int(index), bool(different[index][repeat]))
            for block in self.block_order(rng)
            for repeat in range(self.repeats)
            for index in rng.permutation(block)
        ]

    def trials(self, rng: np.random.Generator) -> list[tuple[Condition, Trial]]:
        """One listener's main trials, in a new `order`."""
        return [
            (describe(self.conditions[index]), self.conditions[index].trial(different, rng))
            for index, different in self.order(rng)
        ]


def read_study(path: Path | str) -> Study:
    content = read_bytes(Path(path), limit_mb=5)
    with located(path):
        return parse_study(decode(content), Path(path).parent)


def parse_study(text: str, folder: Path | None = None) -> Study:
    """A study from its text. The files that it names are read from `folder`: see `StudyFiles`."""
    try:
        document = tomllib.loads(
            text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        )
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{error}. A study file is TOML: use decimal points and straight quotation marks."
        ) from None
    if not document:
        raise InputError("the file is empty. Start from `unbraid study galloping`.")
    file = StudyFile.checked(lower_keys(document))
    name = file.paradigm.strip().lower()
    if name not in PARADIGMS:
        raise InputError(f"there is no paradigm '{name}'. {suggestion(name, PARADIGMS)}")
    refuse_misplaced(file, PARADIGMS[name])
    files = StudyFiles(folder, file.files)
    with located("[sound]"):
        values = lower_keys(file.sound)
        head = {"head": read_head(values["head"], files)} if "head" in values else {}
        sound = SoundSettings.checked(values | head)
    tokens = {}
    for title, section in lower_keys(file.tokens).items():
        with located(f"[tokens.{title}]"):
            tokens[title] = read_token(title, lower_keys(section), files, sound.sample_rate_hz)

    conditions = crossed_conditions(file.stimulus, file.conditions, PARADIGMS[name], sound, tokens)
    if len(conditions) * file.repeats > MAX_TRIALS:
        raise InputError(f"repeats × conditions passes the limit of {MAX_TRIALS:,} trials.")
    staircase = staircase_of(file, conditions)
    if conditions[0].task.compares and not staircase and file.repeats % 2:
        half = conditions[0].task.answers[-1]
        raise InputError(f"repeats must be even, so that half of the trials can be '{half}'.")
    with located("[sitting]"):
        sitting = SittingSettings.checked(lower_keys(file.sitting))
    with located("[text]"):
        instructions = Instructions.for_paradigm(conditions[0], lower_keys(file.text))
    easy = easy_cases(lower_keys(file.easy), conditions[0], sound, tokens)
    refuse_unused(tokens, (*conditions, *easy))
    adaptive = adaptive_of(file, conditions)
    return Study(
        file.name.strip(),
        name,
        conditions,
        file.repeats,
        sound,
        files.with_record(text),
        sitting,
        easy,
        instructions,
        adaptive,
        staircase,
        blocked_by_of(file, conditions),
        tokens,
        files.contents,
        files.hashes,
    )


def _chosen(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_defaults=True)
