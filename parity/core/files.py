"""Writing a file so that a reader sees all of it or none of it."""

import shutil
import uuid
from pathlib import Path

from parity.errors import MachineError


def write_atomically(path: Path, text: str | bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(text if isinstance(text, bytes) else text.encode(errors="replace"))
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MachineError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another folder."
        ) from None
