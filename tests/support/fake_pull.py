"""A pull request on the fake GitHub: its head, its diff and its review comments."""

import base64
import difflib
import hashlib

from tests.support.fake_github import REPOSITORY, Reply, error


class FakePull:
    def __init__(self, github, number=7, head="a" * 40, source=REPOSITORY):
        self.github, self.number, self.head, self.source = github, number, head, source
        self.review_comments, self.labels = [], []
        self.files, self._blobs, self._shown = [], {}, set()
        pull = "/pulls/{pull_number}"
        github.route("GET", "/pulls", self._search)
        github.route("GET", pull, lambda request: self.payload())
        github.route("GET", f"{pull}/files", lambda request: self.files)
        github.route("GET", f"{pull}/comments", lambda request: self.review_comments)
        github.route("POST", f"{pull}/comments", self._comment)
        github.route("POST", f"{pull}/reviews", self._review)
        github.route("PATCH", "/pulls/comments/{comment_id}", self._edit)
        github.route("GET", "/git/blobs/{file_sha}", lambda request: self._blobs[str(request.args["file_sha"])])

    def payload(self):
        head = {"sha": self.head, "ref": "feature", "repo": {"full_name": self.source}}
        base, labels = {"ref": "main", "repo": {"full_name": REPOSITORY}}, [{"name": each} for each in self.labels]
        return {"number": self.number, "head": head, "base": base, "labels": labels}

    def change(self, path, before, after):
        """Puts a file in the diff, with three lines of context as GitHub has."""
        old, new = before.splitlines(), after.splitlines()
        patch = "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:])
        sha = hashlib.sha1(f"blob {len(after.encode())}\0{after}".encode()).hexdigest()
        self.files = [file for file in self.files if file["filename"] != path]
        self.files.append({"filename": path, "patch": patch, "sha": sha, "status": "modified"})
        self._blobs[sha] = {"content": base64.encodebytes(after.encode()).decode(), "encoding": "base64"}
        self._shown = {place for place in self._shown if place[0] != path}
        for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(3):
            self._shown |= {(path, line + 1) for line in range(hunk[0][3], hunk[-1][4])}

    def _search(self, request):
        return [self.payload()] if request.query["head"] == f"{self.source.split('/')[0]}:feature" else []

    def _accept(self, comments, commit):
        if commit != self.head or any((each["path"], each["line"]) not in self._shown for each in comments):
            return False
        for each in comments:
            self.review_comments.append({**each, "id": next(self.github.ids), "user": self.github.author})
        return True

    def _review(self, request):
        if self._accept(request.body["comments"], request.body["commit_id"]):
            return {"id": next(self.github.ids)}
        return error(422, "Line could not be resolved")

    def _comment(self, request):
        if self._accept([request.body], request.body["commit_id"]):
            return Reply(201, self.review_comments[-1])
        return error(422, "Line could not be resolved")

    def _edit(self, request):
        comment = next(each for each in self.review_comments if each["id"] == request.args["comment_id"])
        comment["body"] = request.body["body"]
        return comment
