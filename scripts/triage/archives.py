"""Real issue threads, read from clones of public archives. Only even-numbered issues are read.

Their text is used for fitting and measuring, and is never stored in this repository.
"""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from parity.triage.thread import MAINTAINERS, Post, Thread, is_bot_name


class Source(NamedTuple):
    archive: str
    commit: str
    folder: str


_NEOVIM = ("neovim/neovim-backup", "deded90f210a6f3fd8b73c009d2042f5ef0c9de1")
SOURCES = {
    "neovim": Source(*_NEOVIM, "repositories/neovim/issues"),
    "nvim-lspconfig": Source(*_NEOVIM, "repositories/nvim-lspconfig/issues"),
    "pynvim": Source(*_NEOVIM, "repositories/pynvim/issues"),
    "bitcoin-gui": Source(
        "bitcoin-data/github-metadata-backup-bitcoin-core-gui", "4d6a618866d6079ef63547f36328067001b58f37", "issues"
    ),
    "ik_llama": Source("ikawrakow/ik_llama.cpp", "8337e4cd3861406fc04e0854b1409cd1b027fbc9", "github-data/issues"),
}
_MARKDOWN_COMMENT = re.compile(r"\n---\n\n(?:#### 💬 Conversation\n\n)?👤 \*\*(.+?)\*\* commented the (.+):<br>\n")


def threads(clones: Path) -> Iterator[tuple[str, Thread]]:
    """Each thread with a name such as `neovim#12`. `clones` holds a clone of each archive, named `owner+name`."""
    for project, source in SOURCES.items():
        for number, text in _files(clones / source.archive.replace("/", "+"), source):
            if text.startswith("{"):
                thread = _from_json(json.loads(text))
            else:
                thread = _from_markdown(text, owner=source.archive.partition("/")[0])
            if thread:
                yield f"{project}#{number}", thread


def _files(clone: Path, source: Source) -> Iterator[tuple[int, str]]:
    git = ["git", "-C", str(clone)]
    listing = subprocess.check_output([*git, "ls-tree", "-z", f"{source.commit}:{source.folder}"], text=True)
    blobs = {int(number): blob for blob, number in re.findall(r"blob (\w+)\t(\d*[02468])[ .]", listing)}
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdin
        assert reader.stdout
        for number, blob in sorted(blobs.items()):
            reader.stdin.write(f"{blob}\n".encode())
            reader.stdin.flush()
            size = int(reader.stdout.readline().split()[2])
            yield number, reader.stdout.read(size + 1).decode()


def _from_json(saved: dict[str, Any]) -> Thread | None:
    """None for a pull request."""
    issue = saved.get("issue", saved)
    if issue.get("pull_request"):
        return None
    comments = saved.get("comment_data") or [each for each in saved.get("events", ()) if each["event"] == "commented"]
    posts = [
        _post((each["user"] or {}).get("login"), each.get("body"), each["author_association"] in MAINTAINERS)
        for each in (issue, *comments)
    ]
    return Thread(issue["title"], posts[0], tuple(posts[1:]))


def _from_markdown(text: str, owner: str) -> Thread:
    """No roles are recorded, so the owner is the one maintainer. An edited comment stands twice, final text first."""
    head, *rest = _MARKDOWN_COMMENT.split(text)
    author = head.split("| **Author** | `")[1].partition("`")[0]
    replies: dict[tuple[str, str], Post] = {}
    for name, time, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        replies.setdefault((name, time), _post(name, body.strip(), name == owner))
    opening = _post(author, head.partition("#### Description\n")[2], author == owner)
    return Thread(head.partition("\n")[0].partition(") - ")[2], opening, tuple(replies.values()))


def _post(login: str | None, text: str | None, maintainer: bool) -> Post:
    return Post(None if login == "ghost" else login, text or "", maintainer, is_bot_name(login))
