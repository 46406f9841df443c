import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.charts import pixel_region


def test_an_outline_that_rounding_made_cross_itself_keeps_its_area():
    needle = [
        (633.4791942126851, 72.42550234165324),
        (657.1781170299945, 100.62519241713323),
        (666.4609979207069, 161.26692068056926),
        (666.4609979207069, 161.26692068056929),
        (651.5886967179125, 64.11151614509055),
    ]
    body = shapely.Polygon([needle[0], needle[1], needle[4]])

    region = pixel_region(shapely.Polygon(needle), Camera(800, 600, 1.0, (0, 0)), 1.0)

    assert region.is_valid
    assert region.area == pytest.approx(body.area, abs=0.01)
