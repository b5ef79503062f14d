"""What the tests of sittings share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd


def edited(folder, paradigm, repeats, stimulus, sitting=None):
    """Write a small study file."""
    lines = [f'name = "{paradigm}"', f'paradigm = "{paradigm}"', f"repeats = {repeats}"]
    for section, values in ("stimulus", stimulus), ("sitting", sitting or {}):
        lines += [f"[{section}]", *(f"{key} = {json.dumps(v)}" for key, v in values.items())]
    path = folder / f"{paradigm}.toml"
    path.write_text("\n".join(lines))
    return path


def events(root, participant="*"):
    """Every row of every run, in order, read without the package."""
    paths = root.glob(f"sub-{participant}/**/sub-*_events.tsv")
    in_order = sorted(paths, key=lambda path: (len(path.name), path.name))
    return pd.concat([pd.read_csv(path, sep="\t") for path in in_order], ignore_index=True)


def bids_errors(root):
    command = [Path(sys.executable).with_name("bids-validator-deno"), root, "--json"]
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    report = json.loads(subprocess.run(command, capture_output=True, env=environment).stdout)
    assert report["summary"]["subjects"]
    return [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"]


def assert_valid_bids(root):
    assert bids_errors(root) == []
