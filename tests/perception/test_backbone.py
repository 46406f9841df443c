import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import pytest
from scipy.special import erf, softmax

from sceneshape.core.arrays import unit
from sceneshape.core.errors import InputError, SceneshapeError
from sceneshape.perception import backbone
from sceneshape.perception.runtime import thread_count
from sceneshape.perception.token_layout import token_layout
from sceneshape.synthetic.street import render_street


@pytest.fixture(scope="module")
def weights():
    return backbone.backbone_weights()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(backbone.CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def at_hand(weights, monkeypatch):
    monkeypatch.setattr(backbone, "backbone_weights", lambda: weights)


def first_block(weights, pixels):
    """DINOv2's first block as its paper gives it, on the 37 x 37 patches that it was trained on."""

    def layer(x, name):
        weight, bias = (weights[f"encoder.layer.0.{name}.{part}"] for part in ("weight", "bias"))
        return (x @ weight.T if weight.ndim == 2 else norm(x) * weight) + bias

    def norm(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)

    x = ((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)
    x = x.reshape(37, 14, 37, 14, 3).transpose(0, 2, 4, 1, 3).reshape(37 * 37, -1)
    x = x @ weights["embeddings.patch_embeddings.projection.weight"].reshape(384, -1).T
    x = x + weights["embeddings.patch_embeddings.projection.bias"]
    x = np.vstack([weights["embeddings.cls_token"][0], x])
    x = x + weights["embeddings.position_embeddings"][0]
    q, k, v = (
        layer(layer(x, "norm1"), f"attention.attention.{name}").reshape(-1, 6, 64).swapaxes(0, 1)
        for name in ("query", "key", "value")
    )
    y = (softmax(q @ k.swapaxes(1, 2) / 8, axis=-1) @ v).swapaxes(0, 1).reshape(-1, 384)
    x = x + layer(y, "attention.output.dense") * weights["encoder.layer.0.layer_scale1.lambda1"]
    y = layer(layer(x, "norm2"), "mlp.fc1")
    y = layer(y * (1 + erf(y / 2**0.5)) / 2, "mlp.fc2")
    return norm(x + y * weights["encoder.layer.0.layer_scale2.lambda1"])[1:].reshape(37, 37, -1)


def test_the_int8_graph_computes_dinov2(weights, cache, at_hand):
    pixels = render_street(1, (518, 518), trees=0, cars=0).pixels
    cosines = (backbone.patch_features(pixels, (1,)) * first_block(weights, pixels)).mean(-1)
    assert cosines.mean() > 0.98


def test_the_context_is_the_last_block_at_half_the_resolution(weights):
    pixels = render_street(1, (15 * 14, 11 * 14)).pixels
    _, context, token = backbone.features_and_context(pixels)
    last = np.pad(
        backbone.patch_features(pixels, (3, 6, 9, 12))[..., -384:],
        ((0, 1),) * 2 + ((0, 0),),
        "edge",
    )
    last = last.reshape(6, 2, 8, 2, -1).mean(axis=(1, 3))
    assert token.shape == (384,)
    assert (unit(context - last.mean((0, 1))) * unit(last - last.mean((0, 1)))).sum(-1).mean() > 0.6


def test_attention_in_windows_is_close_to_full_attention():
    pixels = render_street(1, (35 * 14, 26 * 14)).pixels
    windowed = backbone.features_and_context(pixels)[0][..., -384:]
    full = backbone.patch_features(pixels, (3, 6, 9, 12))[..., 2 * 384 : 3 * 384]
    cosines = (unit(windowed - full.mean((0, 1))) * unit(full - full.mean((0, 1)))).sum(-1)
    assert cosines.mean() > 0.93


@pytest.mark.parametrize("shape", [(26, 35), (2, 450), (2, 2), (9, 10), (55, 16)])
def test_each_patch_sees_itself_and_counts_every_patch_once(shape):
    layout, tokens = token_layout(*shape), np.arange(np.prod(shape) + 1)
    (answers,), queries = layout["answers"], layout["queries"]
    assert (queries.ravel()[answers] == tokens).all()
    assert (layout["keys"][answers // queries.shape[1]] == tokens[:, None]).any(axis=1).all()
    assert np.exp(layout["key_weights"]).sum(axis=-1) == pytest.approx(len(tokens), rel=1e-4)


@pytest.mark.parametrize("size", [(683, 512), (1242, 375), (375, 1242), (64, 64), (60000, 64)])
def test_the_grid_keeps_its_area_for_any_shape(size):
    columns, rows = backbone.patch_grid(*size, 900)
    assert 800 < columns * rows < 1000
    assert columns / rows == pytest.approx(min(size[0] / size[1], 225), rel=0.04)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:999], lambda data: data[:-99] + data[:99]]
)
def test_a_corrupt_graph_is_built_again(cache, at_hand, damage):
    graph = backbone.fetch_backbone((1,))
    (path,) = cache.iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert backbone.fetch_backbone((1,)) == graph
    assert path.read_bytes() == whole


def test_runs_that_start_together_leave_one_whole_graph(cache, at_hand):
    with ThreadPoolExecutor(4) as pool:
        graphs = set(pool.map(backbone.fetch_backbone, [(1,)] * 4))
    (path,) = cache.iterdir()
    assert graphs == {path.read_bytes()[:-4]}


def test_a_warm_start_needs_neither_the_hub_nor_onnx(cache, at_hand):
    backbone.fetch_backbone((1,))
    code = (
        "import sys; from sceneshape.perception.backbone import load_backbone;"
        "load_backbone((1,)); print({'onnx', 'huggingface_hub', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_without_a_network_the_message_says_how_to_give_a_folder(cache, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.delenv(backbone.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(SceneshapeError, match=r"model\.safetensors.*--backbone FOLDER"):
        backbone.fetch_backbone((1,))


def test_a_corrupt_download_is_fetched_again_at_the_pinned_revision(tmp_path, monkeypatch):
    (path := tmp_path / "model.safetensors").write_bytes(b"half")
    forced = []

    def download(*_, revision, force_download):
        forced.append((revision, force_download))
        return path

    monkeypatch.delenv(backbone.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: str(path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(SceneshapeError, match="corrupt"):
        backbone.backbone_weights()
    assert forced == [("ed25f3a31f01632728cabb09d1542f84ab7b0056", True)]


def test_a_folder_with_other_weights_is_refused(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_bytes(b"other")
    monkeypatch.setenv(backbone.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(SceneshapeError, match="is not the"):
        backbone.backbone_weights()


def test_a_cache_that_cannot_be_written_is_named(cache, at_hand):
    cache.write_text("a file")
    with pytest.raises(SceneshapeError, match="SCENESHAPE_CACHE"):
        backbone.fetch_backbone((1,))


@pytest.mark.parametrize("text", ["0", "two", "-1"])
def test_an_impossible_thread_count_is_refused(monkeypatch, text):
    monkeypatch.setenv("SCENESHAPE_THREADS", text)
    with pytest.raises(InputError, match="SCENESHAPE_THREADS"):
        thread_count()
