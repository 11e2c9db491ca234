from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from parity.core.report import Proof
from parity.providers.base import Refused, Target
from parity.providers.nvidia.engine_cache import Stash, engine_archive, timing_archive

SCALED = "(float[2] x) => (float[2] y) { y = Mul(x, w) }"


def store(archive, **files):
    with closing(Stash(archive)) as stash:
        for name, content in files.items():
            (stash.folder / name).write_bytes(content)
        stash.publish()


def restore(archive):
    with closing(Stash(archive)) as stash:
        return {path.name: path.read_bytes() for path in stash.folder.iterdir()}


def test_all_that_shapes_an_engine_is_in_its_name(graph, tmp_path):
    def name(weight=1, profile=None, proof=None, **settings):
        path = graph(SCALED, weights={"w": np.float32([weight, 2])})
        target = Target(provider="tensorrt", engine_cache=tmp_path, **settings)
        return engine_archive(path, target, proof or Proof(), profile)

    assert name() == name(threads=8)
    variants = [
        name(),
        name(weight=3),
        name(profile={"x": [1]}),
        name(precision="tf32"),
        name(optimize=False),
        name(disabled_optimizers=["ConvBNFusion"]),
        name(options={"trt_fp16_enable": "True"}),
        name(proof=Proof(gpu="another")),
        name(proof=Proof(versions={"tensorrt": "10.17"})),
    ]
    assert len(set(variants)) == len(variants)


def test_missing_weights_are_refused(graph, tmp_path):
    path = graph(SCALED, weights={"w": np.float32([1, 2])})
    path.with_suffix(".data").unlink()
    with pytest.raises(Refused, match=r"model\.data"):
        engine_archive(path, Target(provider="tensorrt", engine_cache=tmp_path), Proof(), None)


def test_graphs_share_timings_unless_tf32_differs(tmp_path):
    one, other = (Target(provider="tensorrt", engine_cache=tmp_path / name, timing_cache=tmp_path) for name in "ab")
    assert timing_archive(one, Proof()) == timing_archive(other, Proof()) != timing_archive(one, Proof(tf32=True))


def test_no_damage_to_the_archive_yields_a_damaged_file(tmp_path):
    archive = tmp_path / "new" / "entry.zip"
    files = {"engine": b"weights" * 4, "profile": b"sizes"}
    store(archive, **files)
    assert restore(archive) == files
    whole = archive.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]):
            archive.write_bytes(damaged)
            assert restore(archive).items() <= files.items()


def test_readers_never_see_a_mix_of_two_writers(tmp_path):
    def work(turn):
        content = bytes([turn]) * 200_000
        store(tmp_path / "entry.zip", engine=content, profile=content)
        seen = restore(tmp_path / "entry.zip")
        return seen["engine"] == seen["profile"]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(24)))
    assert [path.name for path in tmp_path.iterdir()] == ["entry.zip"]


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    store(tmp_path / "file" / "entry.zip", engine=b"1")
    assert restore(tmp_path / "file" / "entry.zip") == {}
