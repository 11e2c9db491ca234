"""Which of ONNX Runtime's graph passes changed a graph: the suspects that diagnosis turns off one by one."""

import re
from collections.abc import Collection
from pathlib import Path

from parity.graph import files

_MODIFIED = re.compile(r"GraphTransformer (\S+) modified: 1")

# These run whatever `disabled_optimizers` says.
_REQUIRED = {
    "EnsureUniqueDQForNodeUnit",
    "CastFloat16Transformer",
    "MemcpyTransformer",
    "RemoveDuplicateCastTransformer",
}

# The log names only the transformer that holds the rewrite rules, so a rule is suspected when the graph has an
# operator from each of its groups.
REWRITE_RULES: dict[str, dict[str, list[str]]] = {
    "Level1_RuleBasedTransformer": {
        "Pad_Fusion": ["Pad", "Conv MaxPool AveragePool"],
        "DivMulFusion": ["Div", "Mul"],
        "FuseReluClip": ["Relu", "Clip"],
        "NotWhereFusion": ["Not", "Where"],
        "GemmSumFusion": ["Gemm", "Sum"],
        "GemmTransposeFusion": ["Gemm MatMul", "Transpose"],
        "ConvBNFusion": ["Conv ConvTranspose", "BatchNormalization"],
        "ConvAddFusion": ["Conv", "Add"],
        "ConvMulFusion": ["Conv", "Mul"],
        "MatMul_BatchNormalization_Fusion": ["MatMul", "BatchNormalization"],
        "LabelEncoderFusion": ["LabelEncoder"],
        "ClipQuantRewrite": ["Clip", "QuantizeLinear"],
        "ReluQuantRewrite": ["Relu", "QuantizeLinear"],
        "NoopElimination": ["Add Sub Mul Div"],
        "CastChainElimination": ["Cast"],
        "CastElimination": ["Cast"],
        "PreShapeNodeElimination": ["Cast", "Shape"],
        "ExpandElimination": ["Expand"],
        "EliminateSlice": ["Slice"],
        "EliminateDropout": ["Dropout"],
        "UnsqueezeElimination": ["Unsqueeze"],
        "EliminateIdentity": ["Identity"],
    },
    "Level2_RuleBasedTransformer": {
        "ClipQuantRewrite": ["Clip", "QuantizeLinear"],
        "ReluQuantRewrite": ["Relu", "QuantizeLinear"],
        "GemmTransposeFusion": ["Gemm MatMul", "Transpose"],
    },
}


def suspects(graph: Path, log: list[str], disabled: Collection[str]) -> list[str]:
    """Names for `disabled_optimizers`, likeliest first, from the log of the graph's loading."""
    changed = [name for name in _MODIFIED.findall("\n".join(log)) if name not in _REQUIRED]
    ops = {node.op_type for node in files.load(graph).graph.all_nodes()}
    rules = [
        rule
        for holder in changed
        for rule, groups in REWRITE_RULES.get(holder, {}).items()
        if all(ops.intersection(group.split()) for group in groups)
    ]
    # A fusion swaps a pattern for a kernel that may not mean the same. A holder of rules is the bluntest fix.
    fusions = [name for name in changed if "Fusion" in name]
    holders = [name for name in changed if name in REWRITE_RULES]
    others = [name for name in changed if name not in holders]
    names = dict.fromkeys([*fusions, *rules, *others, *holders])
    return [name for name in names if name not in disabled]
