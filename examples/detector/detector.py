"""torchvision's Faster R-CNN on a small backbone. It finds red, green and blue rectangles."""

import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.rpn import AnchorGenerator
from torchvision.ops import Conv2dNormActivation, MultiScaleRoIAlign

SIZE = 96
COLOURS = 3


def build():
    widths = [(3, 8, 2), (8, 16, 2), (16, 16, 2), (16, 16, 1)]
    backbone = nn.Sequential(*(Conv2dNormActivation(inputs, outputs, stride=step) for inputs, outputs, step in widths))
    backbone.out_channels = 16
    return FasterRCNN(
        backbone,
        min_size=SIZE,
        max_size=SIZE,
        rpn_anchor_generator=AnchorGenerator(sizes=((28,),), aspect_ratios=((1.0,),)),
        rpn_post_nms_top_n_test=50,
        box_roi_pool=MultiScaleRoIAlign(["0"], output_size=4, sampling_ratio=2),
        box_head=TwoMLPHead(16 * 4 * 4, 32),
        box_predictor=FastRCNNPredictor(32, COLOURS + 1),
        box_score_thresh=0.5,
        box_nms_thresh=0.3,
    )


def scene(count):
    """A noisy image with a rectangle in `count` of its quarters, and their boxes and labels."""
    image = 0.3 * torch.rand(3, SIZE, SIZE)
    quarters = torch.tensor([[0, 0], [1, 0], [0, 1], [1, 1]])[torch.randperm(4)[:count]]
    corners = quarters * (SIZE // 2) + torch.randint(2, 12, (count, 2))
    boxes = torch.cat([corners, corners + torch.randint(20, 36, (count, 2))], dim=1)
    labels = torch.randint(1, COLOURS + 1, (count,))
    for (left, top, right, bottom), label in zip(boxes, labels, strict=True):
        image[label - 1, top:bottom, left:right] += 0.7
    return image, {"boxes": boxes.float(), "labels": labels}


def samples():
    """The model takes one argument, a list of images. Random noise would hold nothing to detect."""
    for count in (2, 1, 4):
        image, _ = scene(count)
        yield ([image],)
