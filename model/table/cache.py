"""Surfaces on disk, keyed on everything that shapes them."""

import hashlib
import logging
import os
import uuid
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from ..observers import Observer
from ..questions import fingerprint
from .families import Family
from .surface import Domain, Standard, Surface, build_surface

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    """UNBRAID_CACHE if set, or else the user's cache folder. It is safe to delete."""
    return Path(os.environ.get("UNBRAID_CACHE") or platformdirs.user_cache_dir("unbraid"))


def cached_surface(
    family: Family, observer: Observer, standard: Standard, show_progress: bool
) -> Surface:
    path = cache_folder() / f"{_key(family, observer, standard)}.npz"
    try:
        # The archive's checksums expose damage, which is then built over.
        with path.open("rb") as file, np.load(file) as stored:
            return Surface(*(stored[name] for name in Surface._fields))
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
        surface = build_surface(family, observer, standard, show_progress)

    unfinished = path.with_name(f"{uuid.uuid4().hex}.unfinished.npz")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(unfinished, **surface._asdict())
        unfinished.replace(path)
    except OSError as error:
        log.warning("The prediction table could not be cached: %s", error)
    return surface


def _key(family: Family, observer: Observer, standard: Standard) -> str:
    digest = hashlib.sha256(_code_hash())
    digest.update(fingerprint(family.intervals))
    digest.update(repr((family.queries, Domain.of(family, observer), standard)).encode())
    # The link is keyed by what it computes, so that editing one in a notebook is noticed too.
    rng = np.random.default_rng(0)
    for _ in range(16):
        values = {
            each.name: each.from_scale(rng.uniform(*each.to_scale(each.table_range)))
            for each in observer.link_parameters
        }
        sample = np.column_stack([np.cumsum(rng.lognormal(-2, 1.5, 24)), rng.normal(0, 8, 24)])
        links = observer.links(sample, values)
        digest.update(fingerprint(links.rows(0, len(links)) + 2 * links.fades(0, len(links))))
    digest.update(repr([each.scale for each in observer.link_parameters]).encode())
    return digest.hexdigest()


@cache
def _code_hash() -> bytes:
    model = Path(__file__).parents[1]
    sources = "clustering.py", "filter.py", "kernels.py", "table/spline.py", "table/surface.py"
    return hashlib.sha256(b"".join((model / name).read_bytes() for name in sources)).digest()
