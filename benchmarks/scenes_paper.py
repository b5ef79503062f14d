"""The paper's correlations beside ours, on the held-out recordings at its eight SNRs.

Also redraws the manual's two figures of them.
"""

from pathlib import Path

import pandas as pd
from measure import markdown
from scenes_material import scenes

from unbraid.analysis.plots.style import save
from unbraid.analysis.scenes.methods import score_scene
from unbraid.analysis.scenes.plots import scores_figure
from unbraid.stimuli.scenes.design import PAPER_SNRS_DB

IMAGES = Path(__file__).parents[1] / "docs/images"
METHODS = {"paper": "`--method paper`", "mixture": "Unseparated mixture", "default": "Default"}
HEADINGS = {
    "one-event": "One event: event / background",
    "two-events": "Two events: first, second / background",
}
# By SNR in dB, as the paper's text gives them.
PUBLISHED = {
    "one-event": {-9: "0.3 / 0.7", 6: "0.6 / 0.6", 12: "0.7 / 0.45"},
    "two-events": {-9: "0.19 to 0.28 / 0.65", 3: "0.55 / 0.55", 12: "0.68 / 0.1"},
}


def correlations(rows):
    *events, background = rows.groupby("role", sort=False).correlation.mean().map("{:.2f}".format)
    return f"{', '.join(events)} / {background}"


def table(rows, design):
    lines = {"Daley et al., from their text": PUBLISHED[design]}
    for method, label in METHODS.items():
        by_snr = rows[rows.method == method].groupby("snr_db")
        lines[label] = {snr: correlations(by_snr.get_group(snr)) for snr in PUBLISHED[design]}
    return markdown(
        [
            {HEADINGS[design]: label, **{f"{snr} dB": text for snr, text in line.items()}}
            for label, line in lines.items()
        ]
    )


if __name__ == "__main__":
    counted = []
    for n_events, design in enumerate(HEADINGS, 1):
        rows = pd.DataFrame(
            {"snr_db": snr_db} | row
            for _, snr_db, scene in scenes("held-out", n_events, {}, PAPER_SNRS_DB)
            for row in score_scene(scene, ["default", "paper"])
        )
        print(table(rows, design), end="\n\n")
        save(scores_figure(rows, "correlation"), image := IMAGES / f"scene-{design}.png")
        for suffix in ".svg", ".pdf":  # the manual needs only the PNG file
            image.with_suffix(suffix).unlink()
        counts = rows.query("method == 'default' and role == 'background' and snr_db >= 0")
        counted.append(f"{(counts.n_inferred == n_events + 1).sum()} of {len(counts)}")
    print(
        "At 0 dB and above, the default method infers the right number of streams in "
        f"{counted[0]}\nscenes with one event, and in {counted[1]} with two."
    )
