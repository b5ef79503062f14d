"""Words and units for the names of columns. A lab's own columns keep their names."""

from collections.abc import Iterable

import pandas as pd

# Each column's words, and its unit.
_COLUMNS = {
    "df_st": ("separation", "semitones"),
    "df_low_st": ("low separation", "semitones"),
    "df_high_st": ("high separation", "semitones"),
    "df_medium_st": ("separation of the middle tones", "semitones"),
    "mean_separation_st": ("mean separation", "semitones"),
    "df_depth_st": ("depth", "semitones"),
    "df_period_s": ("period", "s"),
    "context_df_st": ("context", "semitones"),
    "context_base_hz": ("context's frequency", "Hz"),
    "context_cycles": ("context's cycles", ""),
    "context_gap_s": ("gap after the context", "s"),
    "pause_length_s": ("pause", "s"),
    "delay_s": ("delay", "s"),
    "delta_itd_us": ("difference in ITD", "µs"),
    "delta_ild_db": ("difference in ILD", "dB"),
    "delta_azimuth_deg": ("difference in azimuth", "°"),
    "delta_level_db": ("difference in level", "dB"),
    "delta_centroid_st": ("difference in centroid", "semitones"),
    "level_db_spl": ("level", "dB SPL"),
    "background_db": ("background", "dB"),
    "step_st": ("step", "semitones"),
    "high_st": ("separation of the ranges", "semitones"),
    "soa_s": ("onset interval", "s"),
    "tone_s": ("tone length", "s"),
    "gap_s": ("gap", "s"),
    "silence_s": ("silence", "s"),
    "base_hz": ("frequency", "Hz"),
    "n_cycles": ("cycles", ""),
    "n_tones": ("tones", ""),
    "time_s": ("time from onset", "s"),
    "pattern": ("pattern", ""),
    "session": ("session", ""),
    "within": ("within", ""),
}
_SYMBOLS = {"semitones": "st"}


def shown(value: object) -> str:
    """A condition's value as text."""
    return "–" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)


def words(column: str) -> str:
    return _COLUMNS.get(column, (column,))[0]


def axis_label(column: str) -> str:
    """Such as "Separation (semitones)"."""
    if column not in _COLUMNS:
        return column
    name, unit = _COLUMNS[column]
    return name[0].upper() + name[1:] + f" ({unit})" * bool(unit)


def condition_label(columns: Iterable[str], values: Iterable[object]) -> str:
    """Such as "separation 6 st, cycles 4"."""
    parts = []
    for column, value in zip(columns, values, strict=True):
        name, unit = _COLUMNS.get(column, (column, ""))
        text = "none" if pd.isna(value) else f"{shown(value)} {_SYMBOLS.get(unit, unit)}"
        parts.append(f"{name} {text}".rstrip())
    return ", ".join(parts)
