"""One word for how far each building of a photo can be relied on."""

from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import main_wall


def verdicts_of(scene: Reconstruction) -> list[str]:
    """Each is "usable", "partly seen" or "doubtful". That of the main wall's building is first."""
    wall = main_wall(scene)
    buildings = sorted(scene.buildings, key=lambda each: not wall or each.id != wall.building)
    return [
        "usable" if b.usable else "doubtful" if b.doubtful else "partly seen" for b in buildings
    ]
