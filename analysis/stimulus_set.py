"""A study's stimuli as files."""

import hashlib
from pathlib import Path

import pandas as pd

from ..data.io.results import Provenance, result_folder
from ..data.io.tables import write_table
from ..data.study import Study, describe
from ..errors import InputError, located
from ..parallel import track
from ..stimuli.synthesis import synthesise
from .plots.streams import sheet_figure
from .plots.style import save
from .predictive import label

MAX_SET_GB = 20
PER_SHEET = 50


def write_stimuli(study: Study, folder: Path | str) -> pd.DataFrame:
    """Write a WAV file and tone table for each sequence, with pictures. Returns the manifest."""
    entries = [
        (describe(condition) | ({"variant": name} if name else {}), tones)
        for condition in study.conditions
        for name, tones in condition.examples().items()
    ]
    size_gb = sum(tones.end_s for _, tones in entries) * study.sound.sample_rate_hz * 6 / 1e9
    if size_gb > MAX_SET_GB:
        raise InputError(f"the set would take {size_gb:.0f} GB; the limit is {MAX_SET_GB} GB.")
    conditions = pd.DataFrame([condition for condition, _ in entries])
    varying = conditions.loc[:, conditions.nunique(dropna=False) > 1]
    provenance = Provenance(
        "stimuli", {"study": study.name, **dict(study.sound)}, None, study.sha256
    )

    files, pictures = [], []
    with result_folder(folder, provenance) as scratch:
        for at, (_, tones) in enumerate(track(entries, "Rendering")):
            stem, about = f"stimulus-{at + 1:03}", label(varying.iloc[at])
            with located(f"{study.name}, {about or stem}"):
                synthesise(tones, study.sound).write(scratch / f"{stem}.wav")
            write_table(tones.to_frame(), scratch / f"{stem}.csv")
            sha256 = hashlib.sha256((scratch / f"{stem}.wav").read_bytes()).hexdigest()
            files.append({"file": f"{stem}.wav", "tones_file": f"{stem}.csv", "sha256": sha256})
            pictures.append((f"{at + 1}: {about}", tones))
        manifest = pd.DataFrame(files).join(conditions)
        write_table(manifest, scratch / "manifest.csv")
        for page, start in enumerate(range(0, len(pictures), PER_SHEET), 1):
            name = "sheet.png" if page == 1 else f"sheet-{page}.png"
            save(sheet_figure(dict(pictures[start : start + PER_SHEET])), scratch / name)
        (scratch / "study.toml").write_text(study.text, encoding="utf-8")
    return manifest
