import json
import shutil

import numpy as np
import pytest
from PIL import Image

from sceneshape import Detections, InputError, evaluate
from sceneshape.cli import main
from sceneshape.core.pose import Similarity
from sceneshape.evaluation.boxes import Matches, average_precision
from sceneshape.exports import write_files, write_outputs
from sceneshape.synthetic.folders import street_files
from sceneshape.synthetic.street import render_street


@pytest.fixture(scope="module")
def street():
    return render_street(3, (320, 240), layout="corner", cars=0, trees=0, people=0)


@pytest.fixture
def folders(street, tmp_path):
    """The truth of two photos, and results: one exact, and one a quarter too large."""
    truth, out = tmp_path / "truth", tmp_path / "out"
    write_files(dict(street_files({"street": street, "large": street})), truth)
    write_outputs(street.scene, out / "street", "maps")
    write_outputs(street.scene.moved(Similarity(scale=1.25)), out / "large", "maps")
    return truth, out


def test_known_errors_are_measured(folders):
    scores = evaluate(*folders)
    exact, large = scores.cases["street"], scores.cases["large"]
    assert exact["median_normal_deg"] < 0.5 and exact["main_class_accuracy"] > 0.98
    assert exact["median_fov_deg"] + exact["median_roll_deg"] + exact["median_pitch_deg"] < 0.01
    assert large["depth_absrel"] == pytest.approx(exact["depth_absrel"], abs=1e-3)
    assert large["metric_depth_absrel"] == pytest.approx(0.25, abs=0.02)
    assert large["size_error"] == pytest.approx(np.log(1.25), abs=0.01)
    assert scores.figures["recall_window"] == 1
    assert list(scores.worst(1, "size_error")) == ["large"]


def test_a_missing_result_counts_as_wrong(folders):
    shutil.rmtree(folders[1] / "street")
    scores = evaluate(*folders)
    assert (scores.figures["missing"], scores.figures["recall_window"]) == (1, 0.5)
    assert scores.worst(1) == {"street": 90} and scores.worst(1, "within_5_deg") == {"street": 0}


def test_truth_in_other_forms_scores_the_same(folders):
    truth, before = folders[0], evaluate(*folders).cases["street"]
    colours = np.array(Image.open(truth / "street.normal.png"))
    flipped = np.where(colours.any(axis=-1, keepdims=True), colours ^ np.uint8([0, 255, 255]), 0)
    Image.fromarray(flipped).save(truth / "street.normal.png")
    depth = np.array(Image.open(truth / "street.depth.png"), float)
    np.save(truth / "street.depth.npy", np.where(depth > 0, depth, np.nan))
    (truth / "street.depth.png").unlink()
    (truth / "validation.txt").write_text("street.jpg\r\n\r\n")
    assert evaluate(*folders).cases == {"street": pytest.approx(before, abs=1e-3)}


def test_a_split_building_is_wrong_throughout(street, folders):
    numbers = street.scene.building_numbers(street.scene.maps)
    building = max(street.scene.buildings, key=lambda b: (numbers == b.id + 1).sum())
    inside = np.argwhere(numbers == building.id + 1)[::200, ::-1].tolist()
    outside = np.argwhere(numbers == 0)[: len(inside) // 2, ::-1].tolist()
    for stem, points in (("street", inside), ("large", inside + outside)):
        notes = {"buildings": [{"points": points, "storeys": building.storeys, "roof": "dome"}]}
        (folders[0] / f"{stem}.json").write_text(json.dumps(notes))
    figures = evaluate(*folders).figures
    assert [figures[name] for name in ("buildings", "whole", "storeys", "roof")] == [2, 0.5, 0.5, 0]


def test_average_precision_by_hand():
    def boxes(lefts, scores=1.0):
        return Detections.from_boxes(
            ["car"] * len(lefts), [[x, 0, x + 9, 9] for x in lefts], scores
        )

    found = boxes([0, 1, 50, 80, 20], [0.9, 0.8, 0.7, 0.6, 0.5])  # hit, again, crowd, false, hit
    matches = Matches.of("car", found, boxes([0, 20, 35]), boxes([50]))
    assert matches.hits.tolist() == [True, False, False, True]
    assert average_precision([matches]) == pytest.approx((1 + 2 / 4) / 3)


def test_shape_labels_are_scored_against_a_sphere(tmp_path):
    y, x = np.mgrid[-1:1:200j, -1:1:200j] * 1.1
    normals = np.dstack([x, y, -np.sqrt((1 - x * x - y * y).clip(0))])
    colours = np.rint((normals + 1) * 127.5) * (normals[..., 2:] < -0.3)
    for name in ("ball.jpg", "ball.normal.png"):
        Image.fromarray(colours.astype(np.uint8)).save(tmp_path / name)
    (tmp_path / "ball").mkdir()
    Image.fromarray(np.where(x < 0, 2, 4).astype(np.uint8)).save(tmp_path / "ball/shape.png")
    assert evaluate(tmp_path, tmp_path).figures["recall_peak"] == pytest.approx(0.5, abs=0.03)


def test_a_table_from_a_spreadsheet(tmp_path, capsys):
    true = "ID;height_m;storeys\r\nhöhe;10,5;3\r\n=b;20;6\r\nc;5;\r\nd;7;2\r\n"
    (tmp_path / "truth.csv").write_bytes(true.encode("utf-16"))
    found = "höhe,True,11.5,1,3\n'=b,true,17,1,4\nc,False,5,1,1\n"
    heading = "id,usable,height_m,height_sigma_m,storeys\n"
    (tmp_path / "buildings.csv").write_text(heading + found, "utf-8-sig")
    assert main(["evaluate", str(tmp_path), str(tmp_path), "--worst", "1"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report.pop("worst_height_error_m") == {"=b": 3}
    assert (report["found"], report["height_error_m"]) == (0.5, 2)
    assert report["height_held"] == report["storeys_within_1"] == 0.5


@pytest.mark.parametrize("above", ["sep=;\n", "Heights, from the survey of 2020\n\n"])
def test_a_table_may_have_rows_above_its_headings(tmp_path, above):
    (tmp_path / "truth.csv").write_text(f"{above}id;height_m\na;10\n")
    (tmp_path / "buildings.csv").write_text("id,usable,height_m\na,True,11\n")
    assert evaluate(tmp_path, tmp_path).figures["height_error_m"] == 1


def test_a_table_that_is_missing_or_has_other_ids_is_refused(tmp_path):
    (tmp_path / "truth.csv").write_text("id,height_m\na,10\n")
    with pytest.raises(InputError, match="reconstruct with --footprints"):
        evaluate(tmp_path, tmp_path)
    (tmp_path / "buildings.csv").write_text("id,usable,height_m\n7,True,11\n")
    with pytest.raises(InputError, match=r"no id of .* such as a, .* such as 7"):
        evaluate(tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("truth/street.json", b"{", "not valid JSON"),
        ("truth/street.json", b'{"K": [1]}', "its truth is not as"),
        ("truth/street.normal.png", b"text", "not an image"),
        ("truth/truth.csv", b"name,height\n", 'needs the columns "id"'),
        ("truth/validation.txt", b"other.jpg", "holds no result"),
        ("out/street/depth.tiff", None, "--outputs maps"),
    ],
)
def test_faults_are_named(folders, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content) if content else (tmp_path / name).unlink()
    with pytest.raises(InputError, match=cause):
        evaluate(*folders)
