"""Every TensorRT name in the source exists, with that many arguments, in the real bindings of each version."""

import ast
import json
import subprocess
import sys

import pytest

from tests.support.runtimes import compile_library, tensorrt_folder
from tests.support.tools import ROOT

# The source keeps each kind of TensorRT object under one variable name.
CLASSES = {
    "builder": "Builder",
    "network": "INetworkDefinition",
    "parser": "OnnxParser",
    "fault": "ParserError",
    "tensor": "ITensor",
    "profile": "IOptimizationProfile",
    "config": "IBuilderConfig",
    "timing_cache": "ITimingCache",
    "runtime": "Runtime",
    "engine": "ICudaEngine",
    "context": "IExecutionContext",
}
# The bindings of 10 and 11 import against empty libraries, as long as these symbols exist.
SYMBOLS = """createInferBuilder_INTERNAL createInferRefitter_INTERNAL createInferRuntime_INTERNAL getPluginRegistry
createNvOnnxParserRefitter_INTERNAL createNvOnnxParser_INTERNAL getBuilderPluginRegistry getNvOnnxParserVersion
initLibNvInferPlugins"""
CHECK = r"""
import ctypes, functools, importlib, json, re, sys
for library in sys.argv[2:]:
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
trt = importlib.import_module(sys.argv[1])

def takes(function, count):
    signatures = re.findall(rf"{function.__name__}\((self: .*)\) ->", function.__doc__ or "")
    return not signatures or any(
        text.count(": ") - text.count(" = ") <= count + 1 <= text.count(": ") for text in signatures
    )

wrong = []
for path, count in json.load(sys.stdin):
    found = functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), trt)
    if found is None or (count is not None and not isinstance(found, type) and not takes(found, count)):
        wrong.append(path)
print(json.dumps(wrong))
"""


def names_used():
    """[dotted name under `tensorrt`, the number of arguments if it is called with a known number]."""
    used = set()
    for source in (ROOT / "parity" / "providers").rglob("trt_*.py"):
        nodes = list(ast.walk(ast.parse(source.read_text())))
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        counts = {call.func: len(call.args) for call in calls if not any(isinstance(a, ast.Starred) for a in call.args)}
        for node in (node for node in nodes if isinstance(node, ast.Attribute)):
            *owners, name = ast.unparse(node).split(".")
            if not all(owner.isidentifier() for owner in owners) or name == "__init__":
                continue
            if "trt" in owners:
                used.add((".".join([*owners[owners.index("trt") + 1 :], name]), counts.get(node)))
            elif owners[-1] in CLASSES:
                used.add((f"{CLASSES[owners[-1]]}.{name}", counts.get(node)))
    return sorted(used, key=str)


def wrong_names(version, names, scratch):
    libraries = []
    if version != "rtx":
        for library in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
            libraries.append(scratch / f"lib{library}.so.{version}")
            compile_library(libraries[-1], "".join(f"void *{name}() {{ return 0; }}\n" for name in SYMBOLS.split()))
    module = "tensorrt_rtx" if version == "rtx" else "tensorrt_bindings"
    command = [sys.executable, "-S", "-c", CHECK, module, *libraries]
    environment = {"PYTHONPATH": str(tensorrt_folder(version))}
    return json.loads(subprocess.check_output(command, input=json.dumps(names), text=True, env=environment))


@pytest.mark.parametrize("version", ["10", "11", "rtx"])
def test_every_name_exists(version, tmp_path):
    assert wrong_names(version, names_used(), tmp_path) == []


def test_every_kind_of_object_is_found_in_the_source():
    assert {path.split(".")[0] for path, _ in names_used()} >= set(CLASSES.values())


def test_the_check_sees_a_removed_name_and_a_wrong_call(tmp_path):
    names = [("BuilderFlag.FP16", None), ("IBuilderConfig.set_timing_cache", 1)]
    assert wrong_names("10", names, tmp_path) == ["IBuilderConfig.set_timing_cache"]
    assert wrong_names("11", names, tmp_path) == ["BuilderFlag.FP16", "IBuilderConfig.set_timing_cache"]
