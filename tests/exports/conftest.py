import pytest

from sceneshape.synthetic.street import render_street

STREET = {
    "layout": "corner", "focal": 300, "pitch_deg": 9, "roll_deg": 3, "camera_height": 1.7,
    "storeys": 3, "cars": 0.6, "trees": 0.4, "people": 0.2, "weather": "sunny",
}  # fmt: skip
LENSES = {
    "plain": {"size": (400, 300), "centre_offset": (0, 0), "k1": 0},
    "cropped": {"size": (300, 380), "centre_offset": (-55, 35), "k1": 0},
    "distorted": {"size": (400, 300), "centre_offset": (12, -8), "k1": -0.08},
}


@pytest.fixture(scope="session")
def scenes():
    """One street through each kind of lens."""
    return {name: render_street(3, **STREET, **lens).scene for name, lens in LENSES.items()}


@pytest.fixture
def scene(scenes):
    return scenes["plain"]


@pytest.fixture(params=LENSES)
def any_scene(request, scenes):
    return scenes[request.param]
