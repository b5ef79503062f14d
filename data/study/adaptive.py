"""The [adaptive] section of a study file."""

import math
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from ...stimuli.quantities import Finite, Settings

MAX_CANDIDATES = 500
Z_90 = 1.645

Factor = Annotated[Finite, Field(gt=1)]


class AdaptiveSettings(Settings):
    """A factor is how far the 90% interval may reach to either side."""

    max_trials: Annotated[int, Field(ge=1, le=5000)]
    min_trials: Annotated[int, Field(ge=0)] = 40
    stop_at_sigma_factor: Factor | None = None
    stop_at_alpha_factor: Factor | None = None

    def is_done(self, n_trials: int, log_sds: Iterable[float]) -> bool:
        """`log_sds` are the posterior SDs of log σ and log α."""
        factors = self.stop_at_sigma_factor, self.stop_at_alpha_factor
        met = [Z_90 * sd <= math.log(aim) for aim, sd in zip(factors, log_sds, strict=True) if aim]
        return n_trials >= self.max_trials or (
            n_trials >= self.min_trials and bool(met) and all(met)
        )
