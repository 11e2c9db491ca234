"""Which built or generated code the base may take from the pull request's job. Uses the standard library only.

If the base ran code that was made from the pull request's sources, a regression would pass as an old failure.
"""

import filecmp
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_EXTENSION = re.compile(r".*\.(so(\.\d+)*|pyd|dylib)")
_NATIVE_SOURCE = re.compile(
    r".*\.(c|cc|cpp|cxx|h|hh|hpp|cu|cuh|inl|pyx|pxd|pxi|rs|f|f90|cmake)"
    r"|setup\.py|CMakeLists\.txt|Makefile|meson\.build|Cargo\.toml"
)
_PROTOBUF_MODULE = re.compile(r".*_pb2(_grpc)?\.py")
_PROTOBUF_SOURCE = re.compile(r".*\.proto")
_VERSION_MODULE = re.compile(r"_{0,2}version_{0,2}\.py")
_CODE = re.compile(r".*\.(py|pyc|onnx|ort|pt2)|onnx-parity\.ya?ml")


@dataclass
class Sources:
    checkout: Path
    tree: Path

    def may_share(self, name: str) -> bool:
        """Whether the base may use a file of this name, which git does not track."""
        if _EXTENSION.fullmatch(name):
            return self._same_native_sources
        if _PROTOBUF_MODULE.fullmatch(name):
            return self._same_protobuf_sources
        return bool(_VERSION_MODULE.fullmatch(name)) or not _CODE.fullmatch(name)

    @cached_property
    def _same_native_sources(self) -> bool:
        return self._same(_NATIVE_SOURCE)

    @cached_property
    def _same_protobuf_sources(self) -> bool:
        return self._same(_PROTOBUF_SOURCE)

    def _same(self, pattern: re.Pattern[str]) -> bool:
        files = (file for file in self.tree.rglob("*") if pattern.fullmatch(file.name) and file.is_file())
        names = [str(file.relative_to(self.tree)) for file in files]
        return len(filecmp.cmpfiles(self.tree, self.checkout, names, shallow=False)[0]) == len(names)
