"""int8, dynamic int8 and int4: the recipes, and their diagnosis in derived graphs and in the user's own."""

import onnx
import pytest

from parity.graph import adopt, files
from tests.support.checks import check, write_project

NETS = """
from collections import OrderedDict
import onnx
import torch
from torch import nn
from onnxruntime import quantization as q

def linear(inputs=64, outputs=64):
    return nn.Linear(inputs, outputs, bias=False)

def sound():
    return nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 64))

class Outlier(nn.Module):
    '''Channel 0 of what it reads is huge and unused, and takes all of an 8-bit scale.'''
    def __init__(self):
        super().__init__()
        self.dense = linear()
        self.dense.weight.data[:, 0] = 0
        self.register_buffer("bias", torch.eye(64)[0] * 300)
    def forward(self, x):
        return self.dense(x + self.bias)

class Spiky(nn.Module):
    '''One weight in each block is huge and unused, and takes all of a 4-bit scale.'''
    def __init__(self):
        super().__init__()
        self.dense = linear()
        self.dense.weight.data[:, ::32] = 5
        self.register_buffer("keep", (torch.arange(64) % 32 > 0).float())
    def forward(self, x):
        return self.dense(x * self.keep)

def stack(odd):
    return nn.Sequential(OrderedDict(first=linear(), odd=globals()[odd](), last=linear()))

class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.query, self.out = nn.Embedding(200, 32), linear(32, 32), linear(32, 32)
    def forward(self, ids, mask):
        x = self.table(ids)
        scores = self.query(x) @ x.transpose(1, 2) / 6 + (1 - mask[:, None].float()) * torch.finfo(torch.float32).min
        return x + self.out(scores.softmax(-1) @ x)

def padded():
    return [(torch.randint(200, (2, 9)), (torch.arange(9) < torch.tensor([[9], [4]])).long()) for _ in range(16)]

class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Conv2d(3, 16, 3), nn.Conv2d(16, 16, 3, padding=1), nn.Conv2d(16, 6, 1)
    def forward(self, x):
        x = self.a(x).relu()
        x = self.c((x + self.b(x)).relu())
        return torch.cat([x[:, :4].sigmoid() * 640, x[:, 4:]], 1)

def convolutional():
    return nn.Sequential(nn.Conv2d(256, 256, 3), nn.Flatten(), linear(256, 8))

def uneven():
    '''The first convolution's channel 0 is unused, and takes all of its weights' one scale.'''
    net = nn.Sequential(OrderedDict(odd=nn.Sequential(OrderedDict(dense=nn.Conv2d(8, 8, 1))), last=nn.Conv2d(8, 8, 1)))
    net.odd.dense.weight.data[0] = net.odd.dense.bias.data[0] = -100
    net.odd.append(nn.Hardtanh(-2, 2))
    net.last.weight.data[:, 0] = 0
    return net

class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.lstm = linear(), nn.LSTM(64, 32)
        self.lstm.weight_ih_l0.data[:, 0] = 0
    def forward(self, x):
        return self.lstm(self.first(x) + torch.eye(64)[0] * 300)[0]

def exported(model, example, path):
    torch.onnx.export(model, example, f"{path}.fp32", dynamo=False, opset_version=13)
    graph = onnx.load(f"{path}.fp32")
    for number, node in enumerate(graph.graph.node):
        node.name, node.doc_string = f"n{number}", ""
    return graph

def own_dynamic(model, example, path):
    q.quantize_dynamic(exported(model, example, path), path, reduce_range=True)

def own_int4(model, example, path):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    quantizer = MatMulNBitsQuantizer(exported(model, example, path), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))
"""
INTEGERS = ["int8", "int8-dynamic", "int4"]


def net(factory, precisions, shape=(2, 8, 64), **keys):
    inputs = {} if "samples" in keys else {"inputs": {"x": {"shape": shape}}}
    return {"factory": f"nets.py:{factory}", "precisions": precisions, **inputs, **keys}


def own(precision, function):
    return {"fp32": "torchscript", precision: f"nets.py:{function}"}


OUTLIER, SPIKY = {"odd": "Outlier"}, {"odd": "Spiky"}
MODELS = {
    "sound": net("sound", ["fp32", *INTEGERS], shape=(16, 64)),
    "masked": net("Masked", INTEGERS, samples="nets.py:padded"),
    "residual": net("Residual", ["int8"], shape=(2, 3, 16, 16)),
    "convolutional": net("convolutional", ["int8-dynamic"], shape=(2, 256, 3, 3)),
    "hopeless": net("Spiky", ["int4"]),
    "uncovered": net("Residual", ["int4"], shape=(2, 3, 16, 16)),
    "own-convolution": net("uneven", ["int8-dynamic"], (2, 8, 4, 4), export=own("int8-dynamic", "own_dynamic")),
    "outlier": net("stack", ["int8", "int8-dynamic"], kwargs=OUTLIER),
    "outlier-gemm": net("stack", ["int8-dynamic"], shape=(16, 64), kwargs=OUTLIER, export="dynamo"),
    "spiky": net("stack", ["int4"], kwargs=SPIKY),
    "recurrent": net("Recurrent", ["int8-dynamic"]),
    "own-dynamic": net("stack", ["int8-dynamic"], kwargs=OUTLIER, export=own("int8-dynamic", "own_dynamic")),
    "own-as-int8": net("stack", ["int8"], kwargs=OUTLIER, export=own("int8", "own_dynamic")),
    "own-int4": net("stack", ["int4"], kwargs=SPIKY, export=own("int4", "own_int4")),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return check(write_project(tmp_path_factory.mktemp("quantised"), MODELS, {"nets.py": NETS}), "--keep-graphs")


def operators(run, *cell):
    return [node.op_type for node in onnx.load(run.out / run.cell(*cell).graph).graph.node]


@pytest.mark.parametrize("model", ["sound", "masked", "residual"])
def test_a_healthy_model_passes(run, model):
    assert {(cell.status, *cell.warnings) for cell in run.report.cells if cell.model == model} == {("pass",)}


@pytest.mark.parametrize(
    ("precision", "operator", "share"),
    [("int8", "QuantizeLinear", 0.35), ("int8-dynamic", "MatMulInteger", 0.35), ("int4", "MatMulNBits", 0.2)],
)
def test_each_is_what_its_name_says(run, precision, operator, share):
    cell = run.cell("sound", None, precision)
    assert operators(run, "sound", None, precision).count(operator) == 2
    assert cell.size_bytes < share * run.cell("sound", None, "fp32").size_bytes
    assert cell.outputs[0].rel_error > 1e-3


def test_a_precision_that_covers_little_of_a_model_says_so(run):
    assert "saves little" in run.cell("convolutional").warnings[0]
    assert run.cell("uncovered").status == "skipped"


@pytest.mark.parametrize(
    ("model", "spared"), [("convolutional", True), ("own-convolution", False), ("residual", False), ("masked", False)]
)
def test_the_reruns_are_told_when_no_convolution_is_quantised(run, model, spared):
    path = run.out / run.cell(model, None, MODELS[model]["precisions"][0]).graph
    assert adopt.stored(files.load(path), path.parent).float_convolutions == spared


def test_convolutions_stay_in_int8_from_one_to_the_next(run):
    graph = onnx.load(run.out / run.cell("residual", None, "int8").graph).graph
    makers = {name: node.op_type for node in graph.node for name in node.output}
    read = {node.op_type: {makers.get(name) for name in node.input} for node in graph.node}
    assert read["Add"] == read["Conv"] == {"DequantizeLinear"}
    assert "DequantizeLinear" not in read["Concat"]


@pytest.mark.parametrize(
    ("model", "precision", "module"),
    [
        ("outlier", "int8", "odd.dense"),
        ("outlier", "int8-dynamic", "odd.dense"),
        ("outlier-gemm", "int8-dynamic", "odd.dense"),
        ("spiky", "int4", "odd.dense"),
    ],
)
def test_only_the_layer_at_fault_is_kept(run, model, precision, module):
    diagnosis = run.cell(model, None, precision).diagnosis
    assert (diagnosis.stage, run.blamed(model, None, precision)) == ("precision", [module]), diagnosis.summary
    assert (diagnosis.fix.keep_fp32, diagnosis.fix.verified, diagnosis.fix.unseen) == ([module], True, 4)
    assert 0 < diagnosis.fix.weights_left < 0.7


def test_a_layer_that_cannot_be_tried_alone_is_blamed_for_the_rest(run):
    assert run.blamed("recurrent") == ["lstm"]
    assert run.cell("recurrent").diagnosis.fix.verified


def test_leaving_every_weight_in_fp32_is_no_fix(run):
    assert (run.blamed("hopeless"), run.cell("hopeless").diagnosis.fix) == (["dense"], None)


def test_a_fix_for_one_precision_is_kept_from_the_others(run):
    assert run.cell("outlier", None, "int8").diagnosis.fix.select == "outlier/*/int8"
    assert run.cell("spiky").diagnosis.fix.select is None


@pytest.mark.parametrize("model", ["own-dynamic", "own-as-int8", "own-int4", "own-convolution"])
def test_the_users_own_graph_is_diagnosed_with_no_names_to_go_by(run, model):
    cell = run.cell(model)
    assert (run.blamed(model), cell.diagnosis.fix, cell.warnings) == (["odd.dense"], None, [])
    assert "Simulated with `odd.dense` in fp32" in cell.diagnosis.summary
