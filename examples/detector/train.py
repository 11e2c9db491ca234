"""Writes detector.safetensors."""

from pathlib import Path

import torch
from detector import build, scene
from safetensors.torch import save_file

STEPS = 600

torch.manual_seed(0)
model = build()
optimizer = torch.optim.Adam(model.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=STEPS)
for _ in range(STEPS):
    images, targets = zip(*(scene(count) for count in (1, 2, 3, 4)), strict=True)
    optimizer.zero_grad()
    sum(model(images, targets).values()).backward()
    optimizer.step()
    schedule.step()
save_file(model.state_dict(), Path(__file__).with_name("detector.safetensors"))
