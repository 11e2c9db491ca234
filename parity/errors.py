"""Every error that ends a command, with its exit code. A message names the cause and the remedy.

Callers of the Python API catch these, so the module keeps its place.
"""

from enum import IntEnum

PROBLEM_VARIABLE = "ONNX_PARITY_PROBLEM_FILE"
"""Names a file that gets the message too. The Action puts it on the pull request."""


class ExitCode(IntEnum):
    PASS = 0
    FAIL = 1
    USAGE = 2
    MACHINE = 3
    INTERRUPTED = 130


class ParityError(Exception):
    """Shown as one message, with no traceback."""

    exit_code = ExitCode.MACHINE


class UsageError(ParityError):
    """A flag, an argument or an input file is wrong."""

    exit_code = ExitCode.USAGE


class ConfigError(UsageError):
    """onnx-parity.yml is wrong. The message starts with the file and the line."""


class MachineError(ParityError):
    """This machine cannot do what was asked."""


class GitHubError(ParityError):
    """GitHub refused a request, or kept failing."""
