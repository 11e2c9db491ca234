import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from parity.action import credentials
from parity.baseline.git import Git
from tests.support.repos import Repo
from tests.support.tools import program

OURS = "basic " + base64.b64encode(b"x-access-token:ours").decode()


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.seen.append(self.headers.get_all("Authorization"))
            self.send_error(404)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("left", "github", "sent"),
    [(None, None, [OURS]), ("basic wider", None, ["basic wider"]), (None, "https://github.example", None)],
)
@pytest.mark.parametrize("tool", ["git", "git-lfs"])
def test_git_sends_one_token_and_only_to_this_server(tmp_path, server, tool, left, github, sent):
    program(tool)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5\n"
    repo = Repo.create(tmp_path, {"weights.bin": pointer})
    repo.git("remote", "add", "origin", f"{server.url}/octo/models")
    if left:
        repo.git("config", f"http.{server.url}/.extraheader", f"AUTHORIZATION: {left}")
    variables = credentials.git_environment(tmp_path, "ours", {"GITHUB_SERVER_URL": github or server.url})
    Git.of(tmp_path, variables).ask(*tool.split("-")[1:], "fetch", "origin", "main")
    assert server.seen == [sent]


def test_every_checkouts_credentials_are_hidden_and_put_back(tmp_path):
    main, other = Repo.create(tmp_path / "work"), Repo.create(tmp_path / "work/tools/other")
    submodule = main.path / ".git/modules/libs/core/config"
    submodule.parent.mkdir(parents=True)
    main.git("config", "--file", submodule, "http.https://github.example/.extraHeader", "AUTHORIZATION: basic secret")
    main.git("config", "url.https://secret@github.example/.insteadOf", "git@github.example:")
    other.git("remote", "add", "origin", "https://x-access-token:secret@github.example/o/r")
    files = [main.path / ".git/config", other.path / ".git/config", submodule]
    before = [file.read_text() for file in files]

    with pytest.raises(KeyboardInterrupt), credentials.hidden(main.path, {}):
        assert not any("secret" in file.read_text() for file in files)
        assert other.git("config", "remote.origin.url") == "https://github.example/o/r"
        raise KeyboardInterrupt
    assert [file.read_text() for file in files] == before
