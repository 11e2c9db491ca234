"""Real git repositories, pull requests and the checkouts that GitHub makes of them."""

import json
import os
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


@dataclass(frozen=True)
class Repo:
    path: Path

    @classmethod
    def create(cls, path, files=None):
        """A repository on `main` that serves any commit by hash, as GitHub does. `files` become its first commit."""
        path.mkdir(parents=True, exist_ok=True)
        repo = cls(path)
        repo.git("init", "--quiet", "--initial-branch=main")
        repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
        repo.git("config", "uploadpack.allowFilter", "true")
        if files is not None:
            repo.commit(files)
        return repo

    @property
    def url(self):
        return self.path.as_uri()

    def git(self, *arguments):
        command = ["git", "-c", "protocol.file.allow=always", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=os.environ | GIT_ENV, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout.strip()

    def sha(self, name="HEAD"):
        return self.git("rev-parse", name)

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None removes the file or folder."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                shutil.rmtree(file) if file.is_dir() else file.unlink()
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.sha()

    def pull_request(self, files, *, number=1, branch="feature"):
        """Commits to `branch` (made from `main` if it is new), and makes GitHub's test merge. Ends on `main`."""
        self.git("checkout", "--quiet", *([] if self.git("branch", "--list", branch) else ["-b"]), branch)
        head = self.commit(files)
        self.git("checkout", "--quiet", "--detach", "main")
        self.git("merge", "--quiet", "--no-ff", "--no-edit", head)
        merge = self.sha()
        self.git("update-ref", f"refs/pull/{number}/head", head)
        self.git("update-ref", f"refs/pull/{number}/merge", merge)
        self.git("checkout", "--quiet", "main")
        return PullRequest(number, branch, base=self.sha(), head=head, merge=merge)

    def checkout(self, path, commit, *, depth=1):
        """What actions/checkout leaves: one commit, detached. With `depth=0`, all history and every branch."""
        clone = Repo.create(path)
        if not clone.git("remote"):
            clone.git("remote", "add", "origin", self.url)
        wanted = [f"--depth={depth}", "origin"] if depth else ["origin", "+refs/heads/*:refs/remotes/origin/*"]
        clone.git("fetch", "--quiet", "--no-tags", *wanted, commit)
        clone.git("checkout", "--quiet", "--force", "--detach", commit)
        return clone

    def state(self):
        """All that a user could notice of a checkout, to compare before and after."""
        files = {
            str(file.relative_to(self.path)): file.readlink() if file.is_symlink() else file.read_bytes()
            for file in self.path.rglob("*")
            if (file.is_symlink() or file.is_file()) and ".git" not in file.relative_to(self.path).parts
        }
        own = {name: (self.path / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")}
        hooks = sorted(file.name for file in (self.path / ".git/hooks").glob("*"))
        return files, own, hooks, self.git("for-each-ref"), self.git("worktree", "list"), self.git("stash", "list")


@dataclass(frozen=True)
class PullRequest:
    number: int
    branch: str
    base: str
    head: str
    merge: str

    def payload(self, repository="octo/models"):
        repo = {"full_name": repository}
        head = {"sha": self.head, "ref": self.branch, "repo": repo}
        base = {"sha": self.base, "ref": "main", "repo": repo}
        pull_request = {"number": self.number, "head": head, "base": base}
        return {"number": self.number, "repository": repo, "pull_request": pull_request}

    def environ(self, checkout, name="pull_request"):
        return event_environ(checkout, name, self.payload(), self.merge)


def event_environ(checkout, name, payload, sha):
    """The variables that a job gets for this event. Its file is written beside the checkout."""
    file = checkout.path.with_name(f"{checkout.path.name}-event.json")
    file.write_text(json.dumps(payload))
    return {
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(file),
        "GITHUB_SHA": sha,
        "GITHUB_WORKSPACE": str(checkout.path),
    }
