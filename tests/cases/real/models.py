"""Published architectures. Needs torchvision, timm, transformers and segmentation-models-pytorch."""

import torch
from torch import nn

SENTENCES = [
    ["the export matches on this sentence, and on the shorter one beside it", "a short one"],
    ["one", "two words", "and a third that is a good deal longer than either of the others before it"],
]


def resnet18():
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True)


def minilm():
    from transformers import AutoModel

    return AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")


def minilm_samples():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    return [dict(tokenizer(batch, padding=True, return_tensors="pt")) for batch in SENTENCES]


def unet(encoder, classes, size=256):
    """Random weights, with BatchNorm statistics measured so that activations have a trained model's size."""
    import segmentation_models_pytorch as smp

    model = smp.Unet(encoder, encoder_weights=None, classes=classes).train()
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model(torch.randn(2, 3, size, size))
    return model


def faster_rcnn(threshold):
    """Takes a list of images and returns a list of dicts of boxes, labels and scores."""
    from torchvision.models.detection import fasterrcnn_mobilenet_v3_large_320_fpn

    model = fasterrcnn_mobilenet_v3_large_320_fpn(
        weights=None, weights_backbone=None, num_classes=5, box_score_thresh=threshold, box_detections_per_img=20
    ).train()
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model.backbone(model.transform([*torch.rand(4, 3, 320, 320)])[0].tensors)
    return model


def faster_rcnn_samples():
    return [([torch.rand(3, 320, 320)],) for _ in range(2)]
