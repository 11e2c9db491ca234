"""A GitHub on loopback, with real HTTP, paging and faults.

    with FakeGitHub() as github:
        github.route("GET", "/issues", lambda request: [{"number": 1}])  # A list is paged.
        github.fail("POST", "/comments$", 502, landed=True)
        run(env=github.environ())

A handler gives only the fields that matter; the others that GitHub's OpenAPI description requires are filled with
blanks. Leaving the block fails if a request or a reply broke that description, or if a request had no route.
"""

import itertools
import json
import os
import re
import ssl
import threading
import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support import openapi
from tests.support.tools import absent

TOKEN = "fake-token-0123456789"
REPOSITORY = "octo/models"
BOT = {"login": "github-actions[bot]", "id": 41898282, "type": "Bot"}
COMMENT_LIMIT = 65536


def person(login):
    return {"login": login, "id": sum(map(ord, login)), "type": "User"}


@dataclass
class Request:
    verb: str
    path: str
    """Relative to the repository."""
    query: dict
    body: object
    args: dict = field(default_factory=dict)
    """The values of the template's `{names}`; those made of digits are integers."""


@dataclass
class Reply:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    verb: str
    pattern: str
    reply: Reply | None
    times: float
    skip: int
    landed: bool


def error(status, message):
    return Reply(status, {"message": message, "documentation_url": ""})


class FakeGitHub:
    def __init__(self, *, prefix="", validate=True):
        """`prefix` is `/api/v3` for Enterprise Server. Without `validate`, replies hold only what handlers give."""
        if validate and not openapi.DESCRIPTION.exists() and os.environ.get("PARITY_TESTS_NEED_TOOLS"):
            absent("GitHub's OpenAPI description")
        self.validate = validate and openapi.DESCRIPTION.exists()
        self.requests = []
        self.violations = []
        self.comments = defaultdict(list)
        """By the number of the issue or pull request."""
        self.author = BOT
        """Whom the token belongs to."""
        self.headers = {}
        """Sent with every reply."""
        self.ids = itertools.count(1000)
        self._root = f"{prefix}/repos/{REPOSITORY}"
        self._routes = []
        self._faults = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self._origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self._origin + prefix
        self.route("GET", "/issues/{issue_number}/comments", lambda r: self.comments[r.args["issue_number"]])
        self.route("POST", "/issues/{issue_number}/comments", self._create_comment)
        self.route("PATCH", "/issues/comments/{comment_id}", self._edit_comment)
        self.route("DELETE", "/issues/comments/{comment_id}", self._delete_comment)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations, "\n".join(self.violations)

    def behind_tls(self, certificate, key):
        """Its address from now on."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        return self.url.replace("http:", "https:")

    def environ(self):
        return {"GITHUB_TOKEN": TOKEN, "GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY}

    def route(self, verb, template, handler):
        """`template` is the description's path after /repos/{owner}/{repo}. A later route replaces an earlier one.

        The handler takes a Request and returns a Reply, a dict (200) or a list (200, paged for a GET).
        """
        pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))
        operation = openapi.Operation(verb, "/repos/{owner}/{repo}" + template) if self.validate else None
        self._routes.insert(0, (verb, pattern, handler, operation))

    def fail(self, verb, pattern, status, *, message="Server Error", headers=None, times=1, skip=0, landed=False):
        """Spoils `times` requests whose path has `pattern` (a regular expression), after letting `skip` through.

        A status of None drops the connection. With `landed`, the request takes effect all the same.
        """
        reply = None if status is None else Reply(status, {"message": message}, headers or {})
        self._faults.append(Fault(verb, pattern, reply, times, skip, landed))

    def add_comment(self, number, body, user=BOT, **fields):
        identifier = next(self.ids)
        url = f"https://github.example/{REPOSITORY}/issues/{number}#issuecomment-{identifier}"
        self.comments[number].append({"id": identifier, "body": body, "user": user, "html_url": url, **fields})
        return self.comments[number][-1]

    def writes(self):
        return [(request.verb, request.path) for request in self.requests if request.verb != "GET"]

    def _create_comment(self, request):
        if len(request.body["body"]) > COMMENT_LIMIT:
            return error(422, "Body is too long (maximum is 65536 characters)")
        return Reply(201, self.add_comment(request.args["issue_number"], request.body["body"], self.author))

    def _edit_comment(self, request):
        if len(request.body["body"]) > COMMENT_LIMIT:
            return error(422, "Body is too long (maximum is 65536 characters)")
        for comment in itertools.chain(*self.comments.values()):
            if comment["id"] == request.args["comment_id"]:
                comment["body"] = request.body["body"]
                return comment
        return error(404, "Not Found")

    def _delete_comment(self, request):
        for comments in self.comments.values():
            comments[:] = [comment for comment in comments if comment["id"] != request.args["comment_id"]]
        return Reply(204)

    def serve(self, verb, target, authorization, body):
        url = urlsplit(target)
        request = Request(verb, url.path.removeprefix(self._root), dict(parse_qsl(url.query)), body)
        with self._lock:
            self.requests.append(request)
            if authorization not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
                return error(401, "Bad credentials")
            fault = self._fault_for(request)
            try:
                reply = self._dispatch(request) if fault is None or fault.landed else None
            except Exception:
                self.violations.append(traceback.format_exc())
                reply = error(400, "The fake's handler raised")
            return fault.reply if fault else reply

    def _fault_for(self, request):
        for fault in self._faults:
            if fault.times > 0 and fault.verb == request.verb and re.search(fault.pattern, request.path):
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault
        return None

    def _identity(self, request):
        """As on GitHub, `/user` is closed to a bot's token."""
        if request.verb == "POST":
            return Reply(200, {"data": {"viewer": {"login": self.author["login"]}}})
        return Reply(200, self.author) if self.author["type"] == "User" else error(403, "Resource not accessible")

    def _dispatch(self, request):
        if self.validate and re.fullmatch(r"(/api(/v3)?)?/(user|graphql)", request.path):
            return self._identity(request)
        for verb, pattern, handler, operation in self._routes:
            if verb == request.verb and (match := pattern.fullmatch(request.path)):
                request.args = {k: int(v) if v.isdigit() else unquote(v) for k, v in match.groupdict().items()}
                reply = self._as_reply(request, handler(request))
                if operation:
                    reply.body, wrong = operation.reply(reply.status, reply.body)
                    wrong += operation.request_violations(request.query, request.body)
                    self.violations += [f"{verb} {request.path}: {each}" for each in wrong]
                return reply
        if self.validate:
            self.violations.append(f"{request.verb} {request.path}: no such route")
        return error(404, "Not Found")

    def _as_reply(self, request, result):
        if isinstance(result, Reply):
            return result
        if not isinstance(result, list) or request.verb != "GET":
            return Reply(200, result)
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        last = -(-len(result) // size)
        links = [
            f'<{self._origin}{self._root}{request.path}?{urlencode(request.query | {"page": number})}>; rel="{name}"'
            for name, number in (("next", page + 1), ("last", last))
        ]
        return Reply(200, result[(page - 1) * size : page * size], {"Link": ", ".join(links)} if page < last else {})


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        github = self.server.github
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = github.serve(self.command, self.path, self.headers.get("Authorization"), json.loads(sent or "null"))
        if reply is None:
            return
        data = b"" if reply.body is None else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data), **github.headers, **reply.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
