"""Small graphs for the providers' tests, and stand-ins for NVIDIA's libraries."""

import ctypes.util
import os
import subprocess
from pathlib import Path

import onnx
import onnx.parser
import pytest

from parity.core.providers import PROVIDERS
from parity.providers import machine, vulkan
from parity.providers.base import ShapeRange
from tests.support.tools import TOOLS, absent, program

DRIVER = """
#include <stdio.h>
#include <stdlib.h>
static int setting(const char *name) { return atoi(getenv(name)); }
int cuInit(int flags) { if (setting("FAKE_STATUS") < 0) abort(); return setting("FAKE_STATUS"); }
int cuDeviceGetCount(int *count) { *count = setting("FAKE_GPUS"); return 0; }
int cuDriverGetVersion(int *version) { *version = setting("FAKE_CUDA"); return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Fake %d", device); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    int capability = setting(device ? "FAKE_LATER_CAPABILITY" : "FAKE_CAPABILITY");
    *value = attribute == 75 ? capability / 10 : capability % 10;
    return 0;
}
int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"; return 0; }
"""


def write_graph(path, text, *, weights=None, opset=20):
    """`text` is ONNX's own syntax, from the graph's signature on. Weights go to a side file."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> g {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in (weights or {}).items())
    path.with_suffix(".data").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=bool(weights), location=f"{path.stem}.data", size_threshold=0)
    return path


def sizes(smallest, example=None, largest=None, values=()):
    example = smallest if example is None else example
    return ShapeRange(smallest=smallest, example=example, largest=largest or example, values=list(values))


def compile_library(path, source):
    command = [program("gcc"), "-shared", "-fPIC", "-x", "c", "-", "-o", path, f"-Wl,-soname,{path.name}"]
    subprocess.run(command, input=source, text=True, check=True)


def stand_in_driver(folder, *, gpus=1, cuda=13000, capability=90, later=90, status=0):
    """The variables under which a process finds this driver. `later` is the capability of all GPUs but the first."""
    if not (folder / "libcuda.so.1").exists():
        compile_library(folder / "libcuda.so.1", DRIVER)
    settings = {"STATUS": status, "GPUS": gpus, "CUDA": cuda, "CAPABILITY": capability, "LATER_CAPABILITY": later}
    variables = {f"FAKE_{name}": str(value) for name, value in settings.items()}
    return variables | {"LD_LIBRARY_PATH": str(folder), "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(gpus)))}


def require_provider(name):
    """CI has no GPU, and has everything else."""
    if obstacle := machine.obstacle(name):
        if PROVIDERS[name].nvidia and not os.environ.get("PARITY_PROVE"):
            pytest.skip(obstacle)
        absent(f"What `{name}` needs ({obstacle})")
    if name == "webgpu" and not (Path(vulkan.loader()).exists() or ctypes.util.find_library("vulkan")):
        absent("Vulkan")


def tensorrt_folder(name):
    """`10`, `11` or `rtx`, from scripts/install-tensorrt."""
    folder = TOOLS / f"tensorrt-{name}"
    return folder if (folder / "installed").exists() else absent(f"TensorRT {name}")
