"""The paper's correlations beside ours, on the held-out recordings at its eight SNRs.

python benchmarks/scenes_paper.py [FOLDER for the two figures]
"""

import sys
from pathlib import Path

import pandas as pd
from measure import markdown
from scenes_material import scenes

from unbraid.analysis.plots.style import save
from unbraid.analysis.scenes.plots import scores_figure
from unbraid.analysis.scenes.score import score_scene
from unbraid.stimuli.scenes.design import PAPER_SNRS_DB

for n_events, name in (1, "one-event"), (2, "two-events"):
    rows = pd.DataFrame(
        {"snr_db": snr_db} | row
        for _, snr_db, scene in scenes("held-out", n_events, {}, PAPER_SNRS_DB)
        for row in score_scene(scene, ["default", "paper"])
    )
    table = rows.pivot_table("correlation", ["role", "method"], "snr_db", sort=False)
    print(f"\n{name}\n\n{markdown(table.round(2).reset_index().to_dict('records'))}")
    counts = rows.query("method == 'default' and role == 'background' and snr_db >= 0")
    n_right = (counts["n_inferred"] == n_events + 1).sum()
    print(f"\nRight number of streams at 0 dB and above: {n_right} of {len(counts)}", flush=True)
    if sys.argv[1:]:
        save(scores_figure(rows, "correlation"), Path(sys.argv[1]) / f"scene-{name}.png")
