import os

import pytest

from parity.cache import scopes
from parity.cache.scopes import scope_of, size_limit
from parity.cache.store import Cache
from parity.errors import UsageError
from tests.support.checks import check, write_project


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source" / "0").mkdir(parents=True)
    (tmp_path / "source" / "0" / "a").write_bytes(b"x" * 100_000)
    return tmp_path / "source"


def test_an_entry_comes_back_whole(tmp_path, source):
    cache = Cache(tmp_path / "cache", "scope-a", 1e9)
    cache.put("key", [1, 2], source, ["0/a"])
    assert cache.peek("key", list[int]) == [1, 2]
    assert cache.restore("key", tmp_path / "back")
    assert (tmp_path / "back" / "0" / "a").read_bytes() == b"x" * 100_000
    assert Cache(tmp_path / "cache", "scope-b", 1e9).peek("key", list[int]) is None


@pytest.mark.parametrize("name", ["a", "entry.json"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data.replace(b"1", b"3").replace(b"x", b"y"), lambda _: b"[]"]
)
def test_a_damaged_entry_is_not_used_and_can_be_replaced(tmp_path, source, name, damage):
    cache = Cache(tmp_path / "cache", "scope-a", 1e9)
    cache.put("key", [1, 2], source, ["0/a"])
    (file,) = (tmp_path / "cache").rglob(name)
    file.write_bytes(damage(file.read_bytes()))
    assert not cache.restore("key", tmp_path / "back")
    assert not (tmp_path / "back").exists()
    cache.put("key", [1, 2], source, ["0/a"])
    assert cache.restore("key", tmp_path / "back")


def test_what_was_used_least_recently_goes_first(tmp_path, source):
    cache = Cache(tmp_path / "cache", "scope-a", 250_000)
    for age, key in enumerate("abc"):
        cache.put(key, key, source, ["0/a"])
        os.utime(tmp_path / "cache" / "scope-a" / "entries" / key, (age, age))
    cache.restore("a", tmp_path / "back")
    cache.trim()
    assert [cache.peek(key, str) for key in "abc"] == ["a", None, "c"]


def test_a_cache_that_cannot_be_written_fails_nothing(source):
    cache = Cache(source / "0" / "a", "scope-a", 1e9)
    cache.put("key", 1, source, ["0/a"])
    cache.trim()
    assert cache.peek("key", int) is None


def test_each_pull_request_has_its_own_scope():
    refs = ["refs/heads/main", "refs/pull/1/merge", "refs/pull/2/merge"]
    environs = [{}, {"ONNX_PARITY_CACHE_SCOPE": "../x"}, *({"GITHUB_REF": ref} for ref in refs)]
    scopes = {scope_of(environ) for environ in environs}
    assert len(scopes) == 5
    assert not any("/" in scope for scope in scopes)


def test_a_size_that_is_no_number_is_refused():
    with pytest.raises(UsageError, match="number of GiB"):
        size_limit({"ONNX_PARITY_CACHE_GIB": "10 GB"})


@pytest.mark.parametrize("event", ["pull_request", "issue_comment"])
def test_the_base_branchs_entries_are_read_and_never_written(tmp_path, event):
    pushed = {"GITHUB_REPOSITORY": "o/r", "GITHUB_REF": "refs/heads/main", "GITHUB_EVENT_NAME": "push"}
    other = pushed | {"GITHUB_EVENT_NAME": event, "GITHUB_BASE_REF": "main", "ONNX_PARITY_CACHE_GIB": "1e-9"}
    main, pull = Cache.of(tmp_path, pushed), Cache.of(tmp_path, other)
    main.put("key", "merged", tmp_path, [])
    assert pull.peek("key", str) == "merged"
    pull.put("key", "forged", tmp_path, [])
    pull.trim()
    assert main.peek("key", str) == "merged"


def test_a_size_limit_that_is_no_size_is_the_users_mistake(tmp_path):
    folder = write_project(tmp_path, {"m": {"export": "m.onnx"}}, {"m.onnx": ""})
    run = check(folder, "--cache-dir", tmp_path / "cache", env={scopes.SIZE_VARIABLE: "5GB"})
    assert (run.code, "number of GiB" in run.output) == (2, True)
