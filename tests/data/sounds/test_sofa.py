import h5py
import numpy as np
import pytest
from scipy import signal

from unbraid.data.sounds.sofa import read_sofa
from unbraid.errors import InputError
from unbraid.stimuli.scenes.space import diffuse

ALL_ROUND_DEG = np.arange(-180, 180, 15.0)


def write_sofa(path, true_deg=ALL_ROUND_DEG, stated_deg=None, gains=1, **variables):
    """A head whose nearer ear is louder and earlier. Azimuths are to the right."""
    side = np.sin(np.radians(true_deg))[:, None] * [-1, 1]
    stated_deg = true_deg if stated_deg is None else stated_deg
    with h5py.File(path, "w") as file:
        file["Data.IR"] = (gains * 2**side)[..., None] * signal.unit_impulse(64, 8)
        file["Data.SamplingRate"], file["Data.Delay"] = [48_000], np.round(16 - 16 * side)
        file["SourcePosition"] = np.column_stack([-stated_deg, 0 * true_deg, 0 * true_deg + 1.5])
        file["SourcePosition"].attrs["Type"] = "spherical"
        for name, value in variables.items():
            file[name] = value
    return path


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"stated_deg": -ALL_ROUND_DEG},
        {"stated_deg": ALL_ROUND_DEG - 90, "ListenerView": [[0, 1, 0]]},
        {"stated_deg": ALL_ROUND_DEG + 180, "ListenerView": [[-1, 0, 0]]},
        {"stated_deg": -ALL_ROUND_DEG, "ReceiverPosition": [[0, -0.09, 0], [0, 0.09, 0]]},
        {"ReceiverPosition": [[0, -0.09, 0], [0, 0.09, 0]]},
    ],
)
def test_a_source_on_the_right_is_louder_and_earlier_there(variant, tmp_path):
    left, right = read_sofa(write_sofa(tmp_path / "head.sofa", **variant)).response(30).T
    assert right.max() / left.max() == pytest.approx(2)
    assert left.argmax() - right.argmax() == 16


def test_cartesian_positions_are_read(tmp_path):
    with h5py.File(write_sofa(tmp_path / "head.sofa", np.array([90.0, -90.0])), "a") as file:
        file["SourcePosition"][:] = [[0, -1, 0], [0, 1, 0]]
        file["SourcePosition"].attrs["Type"] = "cartesian"
    head = read_sofa(tmp_path / "head.sofa")
    assert head.azimuths_deg.tolist() == [90, -90]
    with pytest.raises(InputError, match="no response within"):
        head.response(0)
    with pytest.raises(InputError, match="--field point"):
        head.check_all_round()


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"stated_deg": ALL_ROUND_DEG + 90}, "does not sound from that side"),
        ({"gains": (abs(ALL_ROUND_DEG) < 20)[:, None]}, "responses are silent"),
    ],
)
def test_a_head_that_would_misplace_events_is_refused(variant, message, tmp_path):
    with pytest.raises(InputError, match=rf"head\.sofa: .*{message}"):
        read_sofa(write_sofa(tmp_path / "head.sofa", **variant))


def test_another_kind_of_file_is_refused():
    with pytest.raises(InputError, match="not a readable SOFA"):
        read_sofa(__file__)


def test_cipics_grid_gives_a_balanced_diffuse_field(tmp_path):
    front_deg = np.r_[-80, -65, -55, -45:50:5, 55, 65, 80].astype(float)
    head = read_sofa(write_sofa(tmp_path / "head.sofa", np.r_[front_deg, 180 - front_deg]))
    head.check_all_round()
    rng = np.random.default_rng(0)
    left, right = diffuse(rng.standard_normal(48_000), 8000, head, rng).std(axis=0)
    assert left == pytest.approx(right, rel=0.1)
