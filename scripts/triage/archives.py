"""Real issue threads, read from clones of public archives. Only even-numbered issues are read.

Their text is used for fitting and measuring, and is never stored in this repository.
"""

import json
import re
import subprocess
from collections import defaultdict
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
    "rust": Source("brson/rust-issue-archive", "ea867f0669e90a93b114a63c0cae9f2cac42df69", "items"),
}
_MARKDOWN_COMMENT = re.compile(r"\n---\n\n(?:#### 💬 Conversation\n\n)?👤 \*\*(.+?)\*\* commented the (.+):<br>\n")


def threads(clones: Path) -> Iterator[tuple[str, Thread]]:
    """Each thread with a name such as `neovim#12`. `clones` holds a clone of each archive, named `owner+name`."""
    for project, source in SOURCES.items():
        for number, texts in _files(clones / source.archive.replace("/", "+"), source):
            thread: Thread | None
            if texts[0].startswith("###"):
                thread = _from_markdown(texts[0], owner=source.archive.partition("/")[0])
            else:
                thread = _from_json(*map(json.loads, texts))
            if thread:
                yield f"{project}#{number}", thread


def _files(clone: Path, source: Source) -> Iterator[tuple[int, list[str]]]:
    """An issue's file, and then that of its comments where they have their own."""
    git = ["git", "-C", str(clone)]
    listing = subprocess.check_output([*git, "ls-tree", "-z", f"{source.commit}:{source.folder}"], text=True)
    blobs = defaultdict(list)
    for blob, number in reversed(re.findall(r"blob (\w+)\t(\d*[02468])(?: |(?:-main|-comments)?\.json)", listing)):
        blobs[int(number)].append(blob)
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:

        def read(blob: str) -> str:
            assert reader.stdin
            assert reader.stdout
            reader.stdin.write(f"{blob}\n".encode())
            reader.stdin.flush()
            return reader.stdout.read(int(reader.stdout.readline().split()[2]) + 1).decode()

        yield from ((number, list(map(read, found))) for number, found in sorted(blobs.items()))


def _from_json(saved: dict[str, Any], comments: list[dict[str, Any]] | None = None) -> Thread | None:
    """None for a pull request."""
    issue = saved.get("issue", saved)
    if "title" not in issue or issue.get("pull_request"):
        return None
    events = [each for each in saved.get("events", ()) if each["event"] == "commented"]
    posts = [
        _post((each["user"] or {}).get("login"), each.get("body"), each["author_association"] in MAINTAINERS)
        for each in (issue, *(comments or saved.get("comment_data") or events))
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
