"""Pixel boxes and 0..1 scores share one int8 scale after a concat, so the scores round to zero."""

import torch
from torch import nn


class Decode(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.size = 1.5 if fixed else 640.0

    def forward(self, x):
        return torch.cat([x[:, :4].sigmoid() * self.size, x[:, 4:].sigmoid()], 1)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.head, self.decode = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 6, 1), Decode(fixed)

    def forward(self, x):
        return self.decode(self.head(self.stem(x).relu()))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    return {"example": (torch.rand(1, 3, 8, 8),)}


def calibration():
    return [(torch.rand(1, 3, 8, 8),) for _ in range(16)]


def samples():
    return list(labelled_samples().values())


def export_int8(model, example, path):
    from onnxruntime import quantization as q

    source = f"{path}.fp32"
    torch.onnx.export(model, tuple(example), source, dynamo=False, input_names=["x"])
    feeds = iter([{"x": args[0].numpy()} for args in [*calibration(), *samples()]])

    class Reader(q.CalibrationDataReader):
        def get_next(self):
            return next(feeds, None)

    q.quantize_static(
        source,
        str(path),
        Reader(),
        activation_type=q.QuantType.QUInt8,
        weight_type=q.QuantType.QInt8,
        reduce_range=True,
    )
