"""What a team does without onnx-parity, for benchmarks/speed.py to time. Run it in the folder that holds models.py.

by_hand.py export MODEL FOLDER    one model's export script, which leaves files for `polygraphy run`
by_hand.py bare FOLDER PROVIDER   every model, by the bare library calls, one after another
"""

import importlib
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import yaml
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

sys.path.insert(0, ".")
CONFIG = yaml.safe_load(Path("onnx-parity.yml").read_text())["models"]
Feeds = list[dict[str, np.ndarray]]


def samples_of(spec: dict) -> list[dict[str, torch.Tensor]]:
    """As many, and of the same sizes, as onnx-parity runs."""
    if "samples" in spec:
        return getattr(importlib.import_module("models"), spec["samples"].partition(":")[2])()
    batches = [2, 2, 1] if "dims" in spec else [2, 2, 1, 3, 2]
    return [{"x": torch.randn(batch, *spec["inputs"]["x"]["shape"][1:])} for batch in batches]


def export(name: str, folder: Path) -> tuple[Feeds, Feeds]:
    """Writes the fp32 and fp16 graphs. Returns each sample's inputs and PyTorch's outputs."""
    spec = CONFIG[name]
    torch.manual_seed(0)
    factory = getattr(importlib.import_module("models"), spec["factory"].partition(":")[2])
    model, samples = factory(**spec.get("kwargs", {})).eval(), samples_of(spec)
    with torch.no_grad():
        results = [model(**sample) for sample in samples]
    references = [dict(result) if isinstance(result, dict) else {"output": result} for result in results]
    axes = {0: "batch", 1: "length"} if "samples" in spec else {0: "batch"}
    path = folder / f"{name}-fp32.onnx"
    torch.onnx.export(
        model,
        kwargs=samples[0],
        f=path,
        output_names=list(references[0]),
        dynamic_shapes=dict.fromkeys(samples[0], axes),
        verbose=False,
    )
    half = OnnxModel(convert_float_to_float16(onnx.load(path), keep_io_types=True))
    half.save_model_to_file(str(folder / f"{name}-fp16.onnx"))
    return tuple(
        [{key: value.numpy() for key, value in each.items()} for each in side] for side in (samples, references)
    )


def export_for_polygraphy(name: str, folder: Path) -> None:
    from polygraphy.comparator import RunResults
    from polygraphy.json import save_json

    inputs, references = export(name, folder)
    save_json(inputs, folder / f"{name}-inputs.json")
    results = RunResults()
    results.add(references, runner_name="torch")
    results.save(folder / f"{name}-outputs.json")


def bare(folder: Path, provider: str) -> None:
    for name in CONFIG:
        inputs, references = export(name, folder)
        for precision in ("fp32", "fp16"):
            graph = str(folder / f"{name}-{precision}.onnx")
            session = onnxruntime.InferenceSession(graph, providers=[f"{provider.upper()}ExecutionProvider"])
            for feeds, reference in zip(inputs, references, strict=True):
                for result, truth in zip(session.run(list(reference), feeds), reference.values(), strict=True):
                    assert np.linalg.norm(result - truth) < 0.05 * np.linalg.norm(truth)


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export_for_polygraphy(sys.argv[2], Path(sys.argv[3]))
    else:
        bare(Path(sys.argv[2]), sys.argv[3])
