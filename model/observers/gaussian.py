"""The paper's observer."""

from ...stimuli.tones import Floats
from ..clustering import gaussian_link
from ..parameters import SIGMA
from .base import Observer, Values


def link(change_st: Floats, gap_s: Floats, values: Values) -> Floats:
    return gaussian_link(change_st[..., None], gap_s, values["sigma"])


GAUSSIAN = Observer(
    name="gaussian",
    summary="Chinese-restaurant clustering with a Gaussian term on pitch velocity",
    link=link,
    link_parameters=(SIGMA,),
    scales_with=("time", "pitch"),
)
