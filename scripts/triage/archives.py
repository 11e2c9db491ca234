"""Real issue threads, read from clones of public archives. Only even-numbered issues are read.

Their text is used for fitting and measuring, and is never stored in this repository.
"""

import json
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from parity.triage.thread import MAINTAINERS, Post, Thread, is_bot_name


class Source(NamedTuple):
    project: str
    archive: str
    commit: str
    folder: str
    read: Callable[..., Thread | None]
    has_roles: bool = True


_REGULAR = 0.02
"""Where no roles are recorded, whoever answers in this share of the threads is taken for a maintainer."""
_IK_COMMENT = re.compile(r"\n---\n\n(?:#### 💬 Conversation\n\n)?👤 \*\*(.+?)\*\* commented the (.+):<br>\n")
_MONERO_COMMENT = re.compile(r"^## (\S+) \| \d{4}-\S+\n", re.M)


def threads(clones: Path) -> Iterator[tuple[str, Thread]]:
    """Each thread with a name such as `neovim#12`. `clones` holds a clone of each archive, named `owner+name`."""
    for name, source in SOURCES.items():
        files = _files(clones / source.archive.replace("/", "+"), source)
        found = {f"{name}#{number}": thread for number, texts in files if (thread := source.read(*texts))}
        yield from found.items() if source.has_roles else _with_roles(found)


def _with_roles(found: Mapping[str, Thread]) -> Iterator[tuple[str, Thread]]:
    """Where the author is not recorded either, it is taken to be the first to comment who is no maintainer."""
    answered = Counter(
        name for each in found.values() for name in {post.author for post in each.replies} - {each.opening.author, None}
    )
    for name, thread in found.items():
        replies = [replace(post, maintainer=answered[post.author] > _REGULAR * len(found)) for post in thread.replies]
        author = thread.opening.author if thread.title else next((p.author for p in replies if not p.maintainer), None)
        yield name, Thread(thread.title, replace(thread.opening, author=author), tuple(replies))


def _files(clone: Path, source: Source) -> Iterator[tuple[int, list[str]]]:
    """An issue's file, and then that of its comments where they have their own."""
    git = ["git", "-C", str(clone)]
    listing = subprocess.check_output([*git, "ls-tree", "-z", f"{source.commit}:{source.folder}"], text=True)
    blobs = defaultdict(list)
    for blob, number in reversed(re.findall(r"blob (\w+)\t(?:issue-)?(\d*[02468])[ .-](?!xrefs|\d+\0)", listing)):
        blobs[int(number)].append(blob)
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:

        def read(blob: str) -> str:
            assert reader.stdin
            assert reader.stdout
            reader.stdin.write(f"{blob}\n".encode())
            reader.stdin.flush()
            return reader.stdout.read(int(reader.stdout.readline().split()[2]) + 1).decode()

        yield from ((number, list(map(read, found))) for number, found in sorted(blobs.items()))


def _from_json(issue_text: str, comments_text: str = "[]") -> Thread | None:
    """None for a pull request."""
    saved = json.loads(issue_text)
    issue = saved.get("issue", saved)
    if "title" not in issue or issue.get("pull_request"):
        return None
    events = [each for each in saved.get("events", ()) if each["event"] == "commented"]
    comments = json.loads(comments_text) or saved.get("comment_data") or events
    return Thread(issue["title"], _from_api(issue), tuple(map(_from_api, comments)))


def _from_comments(text: str) -> Thread | None:
    """The report itself is not recorded."""
    comments = json.loads(text)
    if not comments or "/pull/" in comments[0]["html_url"]:
        return None
    return Thread("", Post(None, ""), tuple(map(_from_api, comments)))


def _from_api(item: dict[str, Any]) -> Post:
    return _post((item["user"] or {}).get("login"), item.get("body"), item.get("author_association") in MAINTAINERS)


def _from_ik_llama(text: str) -> Thread:
    """The owner is the one maintainer. An edited comment stands twice, final text first."""
    head, *rest = _IK_COMMENT.split(text)
    author = head.split("| **Author** | `")[1].partition("`")[0]
    replies: dict[tuple[str, str], Post] = {}
    for name, time, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        replies.setdefault((name, time), _post(name, body.strip(), name == "ikawrakow"))
    opening = _post(author, head.partition("#### Description\n")[2], author == "ikawrakow")
    return Thread(head.partition("\n")[0].partition(") - ")[2], opening, tuple(replies.values()))


def _from_monero(text: str) -> Thread:
    head, _, rest = text.rpartition("# Action History\n")[0].partition("\n---\n\n# Original Description\n")
    fields = yaml.load(head, yaml.BaseLoader)
    body, _, discussion = rest.rpartition("\n# Discussion History\n")
    parts = _MONERO_COMMENT.split(discussion)
    replies = (_post(name, said.strip()) for name, said in zip(parts[1::2], parts[2::2], strict=True))
    return Thread(fields["title"], _post(fields["author"], body), tuple(replies))


def _post(login: str | None, text: str | None, maintainer: bool = False) -> Post:
    return Post(None if login == "ghost" else login, text or "", maintainer, is_bot_name(login))


_NEOVIM = ("Neovim", "neovim/neovim-backup", "deded90f210a6f3fd8b73c009d2042f5ef0c9de1")
_MONERO = "PyXMR2025/monero-community-archive"
SOURCES = {
    "neovim": Source(*_NEOVIM, "repositories/neovim/issues", _from_json),
    "nvim-lspconfig": Source(*_NEOVIM, "repositories/nvim-lspconfig/issues", _from_json),
    "pynvim": Source(*_NEOVIM, "repositories/pynvim/issues", _from_json),
    "bitcoin-gui": Source(
        "Bitcoin Core GUI",
        "bitcoin-data/github-metadata-backup-bitcoin-core-gui",
        "4d6a618866d6079ef63547f36328067001b58f37",
        "issues",
        _from_json,
    ),
    "ik_llama": Source(
        "ik_llama.cpp",
        "ikawrakow/ik_llama.cpp",
        "8337e4cd3861406fc04e0854b1409cd1b027fbc9",
        "github-data/issues",
        _from_ik_llama,
    ),
    "rust": Source("Rust", "brson/rust-issue-archive", "ea867f0669e90a93b114a63c0cae9f2cac42df69", "items", _from_json),
    "monero": Source("Monero", _MONERO, "e3963b9ef598f1fe25c77b1dbe90885f608dfec0", "issues", _from_monero, False),
    "monero-gui": Source("Monero", _MONERO, "3efc05fe87e6478fa921b3cde3eaae6b5d82a398", "issues", _from_monero, False),
    "monero-site": Source("Monero", _MONERO, "0174074d68f7ec43991f5a1176c0ecf6d52b84ab", "issues", _from_monero, False),
    "xmrig": Source("XMRig", _MONERO, "b9e21e30facad100394cd0aa39c8c41a93a92c77", "issues", _from_monero, False),
    "electron": Source(
        "Electron",
        "electron/electron-issues",
        "00b8746963d80d7b0a78c229ae3cfb8d905dcce2",
        "comments",
        _from_comments,
        False,
    ),
}
