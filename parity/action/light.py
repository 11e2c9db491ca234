"""Running our commands that need no torch, apart from the workspace and from what `install` does to the job."""

import os
import ssl
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from parity.action import processes
from parity.action.state import State

_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


def run(state: State, module: str, arguments: Sequence[str], environ: Mapping[str, str]) -> int:
    variables = {name: value for name, value in environ.items() if not name.startswith("PYTHON")}
    variables["PYTHONPATH"] = f"{state.code}{os.pathsep}{state.libraries}"
    if not variables.get("REQUESTS_CA_BUNDLE") and (trusted := _certificates(environ)):
        (bundle := state.folder / "certificates.pem").write_bytes(trusted)
        variables["REQUESTS_CA_BUNDLE"] = str(bundle)
    return processes.run([sys.executable, "-s", "-P", "-m", module, *arguments], state.directory, variables)


def _certificates(environ: Mapping[str, str]) -> bytes:
    """What the runner itself trusts. `requests` knows only the public authorities, and not a company's own."""
    own = [Path(each) for each in (ssl.get_default_verify_paths().cafile, *_BUNDLES) if each and Path(each).is_file()]
    extra = [Path(each) for each in [environ.get("NODE_EXTRA_CA_CERTS")] if each and Path(each).is_file()]
    return b"\n".join(each.read_bytes() for each in dict.fromkeys([*own, *extra]))
