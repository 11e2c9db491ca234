"""Messages between the parent and a worker.

The parent sends pickles. A worker has run the user's code, so it answers in JSON only.
"""

import pkgutil
import socket
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast, get_args, get_origin

Reply = TypeVar("Reply", covariant=True)
_LENGTH = struct.Struct("!Q")


class Job(Generic[Reply]):
    """Work for a worker, as a frozen dataclass that the parent can import without any heavy library."""

    handler: ClassVar[str]
    """The function that takes the job and returns the reply, as `module:name`. A small job overrides `run` instead."""

    def run(self) -> Reply:
        return cast(Reply, pkgutil.resolve_name(self.handler)(self))

    @classmethod
    def reply_type(cls) -> Any:
        return next(get_args(base)[0] for base in vars(cls)["__orig_bases__"] if get_origin(base) is Job)


@dataclass(frozen=True)
class Fork:
    """Start a copy of this worker, which serves the socket sent along."""

    log: Path
    environment: dict[str, str]
    expendable: bool


@dataclass(frozen=True)
class Reap:
    """Collect the exit code of a copy that was killed or has died."""

    pid: int


def send(channel: socket.socket, payload: bytes, descriptor: int | None = None) -> None:
    socket.send_fds(channel, [_LENGTH.pack(len(payload))], [] if descriptor is None else [descriptor])
    channel.sendall(payload)


def receive(channel: socket.socket) -> tuple[bytes, list[int]]:
    """The next message and the descriptors sent with it. Raises EOFError when the other side is gone."""
    header, descriptors, _, _ = socket.recv_fds(channel, _LENGTH.size, 1)
    if len(header) < _LENGTH.size:
        raise EOFError
    (length,) = _LENGTH.unpack(header)
    payload = bytearray()
    while len(payload) < length:
        if not (part := channel.recv(min(length - len(payload), 1 << 20))):
            raise EOFError
        payload += part
    return bytes(payload), descriptors
