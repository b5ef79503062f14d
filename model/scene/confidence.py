"""How much cleaner than the input each stream is likely to be, judged from the streams alone.

A soft mask gives a cell to two streams as far as it is unsure. So the mean product of a stream and
the rest of the sound is the error that the masks themselves expect in it.
"""

import numpy as np
from scipy.special import expit

from ...stimuli.tones import Floats

# The confidence is the chance of gaining at least this much.
WORTHWHILE_DB = 6.0
# The scale of the logistic error of an expected gain.
SPREAD_DB = 2.2
# The masks expect less error than they make, by about this much.
OPTIMISM_DB = 1.5
# A source that seems further than this under the rest is more likely mistaken than rescued.
MAX_RESCUE_DB = 12.0
TINY = 1e-30


def expected_gains_db(products: Floats, most_db: Floats) -> Floats:
    """Each stream's expected SI-SDR improvement.

    Parameters
    ----------
    products
        The mean product of each pair of streams.
    most_db
        The most that each stream's method could gain between equally loud sources. It stands in
        where beams or hard decisions leave no sign of their doubt.
    """
    own = products.diagonal() + TINY
    source = np.maximum(products.sum(axis=1), own)
    others = np.maximum(products.sum() - source, TINY)
    error = np.maximum(source - own, 10 ** (-most_db / 10) * np.sqrt(source * others))
    after_db, before_db = 10 * np.log10([own / error, source / others])
    gains_db = after_db + np.minimum(-before_db, MAX_RESCUE_DB) - OPTIMISM_DB
    return np.where(products.diagonal() > 0, gains_db, -np.inf)


def confidence(gains_db: Floats) -> Floats:
    """From 0 to 1."""
    return np.asarray(expit((gains_db - WORTHWHILE_DB) / SPREAD_DB))
