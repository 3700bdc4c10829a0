"""`python resnet18.py DEVICE`: timm's weights, in a model that needs no torchvision."""

import sys

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.conv1, self.bn1 = nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after)
        shortcut = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)]
        self.downsample = nn.Sequential(*shortcut if stride > 1 else [])

    def forward(self, images):
        inner = self.bn2(self.conv2(self.bn1(self.conv1(images)).relu_()))
        return (inner + self.downsample(images)).relu_()


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        for number, width in enumerate([64, 128, 256, 512], 1):
            self.add_module(
                f"layer{number}", nn.Sequential(Block(max(width // 2, 64), width), Block(width, width))
            )
        self.fc = nn.Linear(512, 1000)

    def forward(self, images):
        maps = functional.max_pool2d(self.bn1(self.conv1(images)).relu_(), 3, 2, 1)
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        return self.fc(functional.adaptive_avg_pool2d(maps, 1).flatten(1))


device = sys.argv[1]
torch.manual_seed(0)
model = ResNet()
model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
model.to(device)
images = functional.interpolate(torch.randn(2, 3, 14, 14), 224, mode="bilinear").to(device)
with torch.inference_mode():
    classes = model.eval()(images).argmax(-1)
print(classes.tolist())
loss = functional.cross_entropy(model.train()(images), classes.clone())
loss.backward()
print(loss.item())
