"""What was played: from the study file where there is one, and otherwise from the trials."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...data.responses.choice import TONES_COLUMNS
from ...data.stimulus_keys import stimulus_keys
from ...data.study import Study
from ...data.trials import Data
from ...data.trials.data import SITTING
from ...stimuli.columns import PLAYED_CUES
from ...stimuli.conditions import TARGET
from ...stimuli.paradigms import PARADIGMS
from ...stimuli.tasks import Responding
from ...stimuli.tokens import SINE, Harmonic, Huggins, Noise, SoundFile, Token
from ...stimuli.tones import ToneSequence
from ...stimuli.voicing import SILENT_DB_SPL
from ...stimuli.wording import amounts, extent, listed, number, quoted
from ..private_labels import is_declared
from .experiments import Experiment
from .keys import LOWEST, START, name_of
from .text import Block, Gap, Paragraph, sentence

MAX_TABLED_CONDITIONS, MAX_CLAUSES, MAX_NAMED_TONES = 40, 3, 6
_CORRECT = "expected"
_PLACES = [cue for cue in PLAYED_CUES if cue != "level_db"]


def stimulus_blocks(experiment: Experiment) -> list[Block]:
    if (study := experiment.study) is None:
        return _from_trials(experiment)
    data, paradigm = experiment.data, study.conditions[0]
    kind = paradigm.methods or Gap(f"what the paradigm {quoted(study.paradigm)} plays")
    conditions = study.design.conditions
    rows = pd.DataFrame([each.columns for each in conditions], dtype=object)
    deviant = _deviant(rows.columns.str.removeprefix(f"{TARGET}_"))
    for column in _moved_columns(study) & {*rows}:
        # The procedure states a start that all conditions share.
        starts = rows.pop(column)
        rows = rows.assign(**{START + column: starts} if starts.nunique() > 1 else {})
    if conditions[0].correct:
        rows[_CORRECT] = [each.correct for each in conditions]
    fixed, design, table = _conditions(rows, data)
    return [[kind, *fixed, deviant, *_measured(data)], _sound(study, data), design, *table]


def _deviant(keys: Collection[str]) -> str:
    """Which tone was the deviant, where the study file leaves that to the defaults."""
    if not any(key.startswith("deviant_") for key in keys):
        return ""
    defaults = {
        "deviant_tone": "the first B tone of its cycle",
        "deviant_cycle": "in the last cycle",
    }
    unstated = [words for key, words in defaults.items() if key not in keys]
    return f"The deviant was {', '.join(unstated)}." * bool(unstated)


def tone_names(data: Data) -> list[str]:
    return list(dict.fromkeys(name for each in _sequences(data) for name in each.label.tolist()))


def _sequences(data: Data) -> list[ToneSequence]:
    return list({id(tones): tones for trial in data.stimuli for tones in trial.sequences}.values())


def _moved_columns(study: Study) -> set[str]:
    """Those that a staircase or the listener moves. The study file only says where they start."""
    conditions = study.design.conditions
    if study.task.responding is Responding.ADJUSTMENT:
        return {study.task.ladder(conditions[0]).column}
    return {each.span.column for each in conditions if each.span}


def _from_trials(experiment: Experiment) -> list[Block]:
    """Only the columns that the data have are stated. The paradigm's defaults are not facts."""
    data, [task] = experiment.data, experiment.data.tasks
    assumed: dict[str, list[object]] = {}
    for key, value in (
        item for each in experiment.imports for item in each.get("Assumed", {}).items()
    ):
        assumed.setdefault(key, []).append(value)
    tracked = {*data.trials.get("track_key", pd.Series()).dropna()}
    tracked |= {*task.columns} | (
        {task.result_column, task.variant_column} if task.compares else set()
    )
    files = [name for name in data.condition_columns if name in TONES_COLUMNS]
    names = [
        name
        for name in data.condition_columns
        if name not in {*files, *tracked, *assumed, *SITTING}
    ]
    names = [name for name in names if data.trials[name].notna().any()]
    keys = stimulus_keys(name.removeprefix(f"{TARGET}_") for name in names)
    # A lab's own labels may be dates, and a lone listener's `token` may be an access code.
    hidden = {"paradigm", *["token"] * (len(data.participants) == 1)}
    public = [name for name in names if name not in hidden and is_declared(data, name)]
    paradigms = data.trials.paradigm.dropna().unique() if "paradigm" in names else ()
    first: Paragraph = [PARADIGMS[each].methods for each in paradigms if each in PARADIGMS]
    fixed, design, table = _conditions(data.trials[public].drop_duplicates(), data, is_whole=False)
    first += fixed
    if withheld := [name for name in names if name not in (*public, "paradigm")]:
        design.append(Gap(f"the values of {listed(map(quoted, withheld))}, which may be private"))
    is_recorded = bool(files) or any(not run.imported for run in experiment.runs)
    if is_recorded:
        first += _measured(data)
    elif sequences := _sequences(data) if keys else []:
        durations_s = np.concatenate([each.duration_s for each in sequences]).round(6)
        if "tone_s" not in data.condition_columns:
            assumed["tone_s"] = durations_s.tolist()
        if "base_hz" not in data.condition_columns:
            assumed[LOWEST] = [min(each.frequency_hz.min() for each in sequences)]
    if assumed:
        guesses = (f"{name_of(key)} was {amounts(key, own)}" for key, own in assumed.items())
        first.append(Gap(f"confirm that {listed(guesses)}, which unbraid assumed"))
    if experiment.setups:
        first.append(Gap("the rest of the study file, which is missing or needs its plug-in"))
    else:
        first.append(Gap("the kind of tone, its ramps, and all else that the data do not state"))
    return [first, design, *table]


def _conditions(
    rows: pd.DataFrame, data: Data, is_whole: bool = True
) -> tuple[Paragraph, Paragraph, list[pd.DataFrame]]:
    """Sentences on what was fixed and on what varied, and a table if sentences are not enough.

    Without `is_whole`, the rows are only those conditions that the analysed trials have.
    """
    tones = tone_names(data)
    rows = rows.drop(columns=[n for n in rows if n.startswith("fade_") and (rows[n] == 0).all()])
    varying = [name for name in rows if rows[name].nunique(dropna=False) > 1]
    clauses = [f"{name_of(n, tones)} was {_stated(rows[n])}" for n in rows if n not in varying]
    fixed = [sentence(clauses[at : at + MAX_CLAUSES]) for at in range(0, len(clauses), MAX_CLAUSES)]
    fixed += _notation(rows)
    if not varying:
        return fixed, [], []

    answers = _correct_answers(rows, varying, tones)
    varying = [name for name in varying if not (answers and name == _CORRECT)]
    lead = f"{'There were' if is_whole else 'The data held'} {len(rows):,} conditions"
    factors = listed(f"{name_of(n, tones)} ({_stated(rows[n], 'and')})" for n in varying)
    if math.prod(rows[name].nunique(dropna=False) for name in varying) == len(rows):
        how = ": all combinations of" if len(varying) > 1 else ", which differed in"
        return fixed, [f"{lead}{how} {factors}.", answers], []
    design: Paragraph = [f"{lead}, which differed in {factors}.", answers]
    if len(rows) > MAX_TABLED_CONDITIONS:
        return fixed, [*design, "Not all combinations occurred.", Gap("which ones did")], []
    cells = rows[varying].apply(lambda own: own.map(lambda value: _cell(str(own.name), value)))
    headings = [name_of(name, tones).removeprefix("the ") for name in varying]
    cells = cells.set_axis([each[0].upper() + each[1:] for each in headings], axis=1)
    return fixed, [*design, "The table lists them."], [cells]


def _stated(column: pd.Series, last: str = "or") -> str:
    """The values of a column, with their unit."""
    name, values = str(column.name), column.dropna()
    if name.endswith("level_db_spl") and (values == SILENT_DB_SPL).all():
        return "zero (silence)"
    if name.endswith("sequence"):  # A file's path can name a person or a machine.
        values = values.map(_file_name)
    return amounts(name, values, last) + ", or none" * bool(column.isna().any())


def _notation(rows: pd.DataFrame) -> Paragraph:
    patterns = "".join(map(str, rows.pattern.dropna())) if "pattern" in rows else ""
    marks = {"_": "an underscore is a silent slot", "+": "a plus sign joins the tones of a chord"}
    notes = [words for mark, words in marks.items() if mark in patterns]
    return [
        f"In a pattern, {listed(notes)}." * bool(notes),
        "The base frequency was that of A." * ({"base_hz", "df_st"} <= {*rows}),
    ]


def _correct_answers(rows: pd.DataFrame, varying: list[str], tones: list[str]) -> str:
    """A sentence that gives the correct answers, if a single column decides them."""
    for name in (name for name in varying if _CORRECT in varying and name != _CORRECT):
        if rows[name].notna().all() and rows.groupby(name)[_CORRECT].nunique().max() == 1:
            cases = rows.groupby(_CORRECT, sort=False)[name]
            each = (f"{quoted(answer)} for {_stated(own.rename(name))}" for answer, own in cases)
            return f"The correct answer went with {name_of(name, tones)}: it was {listed(each)}."
    return ""


def _cell(column: str, value: object) -> str:
    if pd.isna(value):
        return "–"
    return amounts(column, [_file_name(value) if column.endswith("sequence") else value])


def _file_name(path: object) -> str:
    return str(path).replace("\\", "/").rpartition("/")[2]


def _measured(data: Data) -> Paragraph:
    """What the recorded tone tables show, whatever the paradigm."""
    sequences = [t for t in _sequences(data) if t.played("played_db_spl", 0.0) != SILENT_DB_SPL]
    if not sequences:
        return []
    labels = np.concatenate([each.label for each in sequences])
    frequencies_hz = np.concatenate([each.frequency_hz for each in sequences])
    names = list(dict.fromkeys(labels.tolist()))
    if 1 < len(names) <= MAX_NAMED_TONES and all(names):
        ranges = (f"{extent('_hz', frequencies_hz[labels == name])} for {name}" for name in names)
        frequencies = listed(ranges)
    else:
        frequencies = extent("_hz", frequencies_hz)
    n_tones = [len(each) for each in sequences]
    lengths_s = [each.end_s - each.onset_s[0] for each in sequences]
    return [
        f"In the analysed trials, a sequence had {extent('', n_tones, 6)} "
        f"{'tone' if max(n_tones) == 1 else 'tones'} and lasted {extent('_s', lengths_s)} from "
        f"its first onset to its last offset. The frequency was {frequencies}."
    ]


def _sound(study: Study, data: Data) -> Paragraph:
    sound, sequences = study.sound, _sequences(data)
    used = {str(name) for t in sequences for name in t.playing.get("token", [SINE.name])}
    tokens = [token for name, token in {SINE.name: SINE, **study.tokens}.items() if name in used]
    if tokens == [SINE]:
        paragraph = ["All tones were pure tones."]
    else:
        paragraph = [f"The sound {quoted(each.name)} was {_token(each)}." for each in tokens]
    ramped = [each for each in tokens if not each.ramp_s]
    if ramped:
        paragraph.append(
            f"{'Each tone' if ramped == tokens else 'Each of the other tones'} had "
            f"raised-cosine ramps of {amounts('_s', [sound.ramp_s])} within its duration."
        )
    if any("background_db" in each.playing for each in sequences):
        band = extent("_hz", sound.background_band_hz, 6)
        paragraph.append(f"The background was {sound.background_colour} noise from {band}.")
    places = {cue for t in sequences for cue, own in t.cues.items() if cue in _PLACES and own.any()}
    if sound.head:
        paragraph += [
            "Tones were filtered with measured head-related impulse responses.",
            Gap("the source of these responses"),
        ]
    elif "azimuth_deg" in places:
        paragraph.append("Azimuths were simulated with a spherical model of the head.")
    is_dichotic = any(isinstance(each, Huggins | SoundFile) for each in tokens)
    if not (places or sound.head or is_dichotic or study.needs_audiogram):
        paragraph.append("Both ears received the same signal.")
    return [*paragraph, f"The sample rate was {number(sound.sample_rate_hz / 1000)} kHz."]


def _token(token: Token) -> str:
    match token:
        case Harmonic():
            harmonics = (
                f"its harmonics from {extent('_hz', token.band_hz, 6)}"
                if token.band_hz
                else f"harmonics {extent('', token.harmonics or ())}"
            )
            slope = f"a slope of {number(token.slope_db_per_octave)} dB per octave"
            text = f"a harmonic complex with {harmonics} in {token.phase} phase, and {slope}"
        case Noise():
            text = (
                f"{'a frozen' if token.frozen else 'a fresh'} Gaussian noise, "
                f"{amounts('_st', [token.width_st])} wide and centred on the tone's frequency"
            )
            if isinstance(token, Huggins):
                text += (
                    f", in which the band within {number(100 * token.inverted_share)}% of that "
                    "frequency was inverted at the right ear to give a Huggins pitch (Milne et "
                    "al., 2021)"
                )
        case SoundFile():
            text = (
                f"a recording of {extent('_s', [token.duration_s])} with a pitch of "
                f"{extent('_hz', [token.pitch_hz])}, transposed by resampling where needed"
            )
        case _:
            text = "a pure tone"
    if token.am_hz:
        depth = number(100 * token.am_depth)
        text += f", amplitude-modulated at {amounts('_hz', [token.am_hz])} to a depth of {depth}%"
    if token.ramp_s:
        text += f", with raised-cosine ramps of {amounts('_s', [token.ramp_s])}"
    return text
