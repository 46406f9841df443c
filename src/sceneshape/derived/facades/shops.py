"""Shop fronts: glazing at a wall's foot, which is too irregular to be part of a texture."""

import numpy as np
import shapely

from sceneshape.derived.facades.elevation import Elevation

LEAST_SCORE = 0.3  # the detector's own
FOOT_WITHIN = 0.35  # of a storey: a shop front starts this near the wall's lower edge
TALLEST = 1.3  # storeys


def shop_fronts(house: Elevation, storey: float) -> shapely.Geometry:
    """The part of an elevation that the detector takes for shops. `storey` is in metres."""
    scene, lower = house.scene, house.profile[0]
    found = scene.candidates
    found = found[(found.classes == "window") & (found.scores >= LEAST_SCORE)]
    found = found[shapely.contains_xy(house.wall.outline, found.centres)]
    sides = house.chart.locate(scene.camera.rays(found.parts[:, 1::2]))
    (left, bottom), (right, top) = sides.min(axis=1).T, sides.max(axis=1).T
    feet = np.interp((left + right) / 2, *lower.T)
    low = bottom < feet + FOOT_WITHIN * storey
    fronts = shapely.box(left, bottom, right, np.minimum(top, feet + TALLEST * storey))[low]
    return shapely.union_all(fronts) - shapely.union_all(shapely.box(*house.boxes.T))
