import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from parity.action.prefetch import prefetch
from parity.baseline.commits import find_revisions
from parity.baseline.tree import write_tree
from tests.support.tools import ROOT

CREDENTIAL = "basic czNjcmV0"
GIT_ENV = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "http.extraheader",
    "GIT_CONFIG_VALUE_0": f"AUTHORIZATION: {CREDENTIAL}",
}


class PrivateGit(BaseHTTPRequestHandler):
    """Git's own HTTP backend, for those who have the credential."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != CREDENTIAL:
            self.wfile.write(b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        env = os.environ | {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        reply = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    do_POST = do_GET


@pytest.fixture
def private_url(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), PrivateGit) as server:
        server.root = tmp_path
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/origin"
        server.shutdown()


def base_tree(clone, base, environ, tmp_path):
    """What a check gets. It must change nothing under `.git`, which may be mounted read-only."""

    def stamps():
        return {file: file.stat().st_mtime_ns for file in (clone.path / ".git").rglob("*")}

    before = stamps()
    write_tree(clone.path, find_revisions(clone.path, base, environ).base.sha, tmp_path / "tree")
    assert stamps() == before
    return tmp_path / "tree"


@pytest.mark.parametrize(
    ("checked_out", "base"),
    [("merge", None), ("head", None), ("head", "main"), ("head", "origin/main"), ("merge", "v1"), ("merge", "HEAD^")],
)
def test_a_check_without_credentials_finds_what_was_prefetched(origin, tmp_path, private_url, checked_out, base):
    origin.git("tag", "v1")
    pull = replace(origin.pull_request({"model.py": "head"}), base=origin.sha("main~1"))
    clone = origin.checkout(tmp_path / "clone", getattr(pull, checked_out))
    clone.git("remote", "set-url", "origin", private_url)
    environ = pull.environ(clone)
    assert "terminal prompts disabled" in find_revisions(clone.path, None, environ).problem

    prefetch(clone.path, base, environ, GIT_ENV)

    assert (base_tree(clone, base, environ, tmp_path) / "model.py").read_text() == "base"
    stored = [file.read_bytes() for file in (clone.path / ".git").rglob("*") if file.is_file()]
    assert not any(CREDENTIAL.encode() in content for content in stored)


def test_a_branch_left_by_an_earlier_job_is_brought_up_to_date(origin, tmp_path):
    clone = origin.checkout(tmp_path / "clone", origin.sha(), depth=0)
    newest = origin.commit()
    prefetch(clone.path, "main", {}, {})
    assert find_revisions(clone.path, "main", {}).base.sha == newest


def test_lfs_content_is_prefetched(lfs_origin, tmp_path):
    lfs_origin.commit({"w.bin": b"old"})
    pull = lfs_origin.pull_request({"w.bin": b"new"})
    clone = lfs_origin.checkout(tmp_path / "clone", pull.merge)
    clone.git("lfs", "install", "--local")
    clone.git("lfs", "pull")
    prefetch(clone.path, None, pull.environ(clone), {})
    shutil.rmtree(lfs_origin.path)
    assert (base_tree(clone, None, pull.environ(clone), tmp_path) / "w.bin").read_bytes() == b"old"


@pytest.mark.parametrize("base", [None, "x\n::error::##[error]"])
def test_an_unreachable_base_is_one_harmless_line(origin, tmp_path, capsys, base):
    pull = origin.pull_request({"model.py": "head"})
    clone = origin.checkout(tmp_path / "clone", pull.merge)
    shutil.rmtree(origin.path)
    prefetch(clone.path, base, pull.environ(clone), {})
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("onnx-parity: the base was not fetched.")
    assert "##[" not in line


def test_only_the_standard_library_is_needed():
    code = "import parity.action.prefetch, parity.baseline.imports, parity.baseline.untracked"
    assert subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT).returncode == 0
