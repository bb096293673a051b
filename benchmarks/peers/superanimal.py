"""The networks of DeepLabCut's SuperAnimal-Quadruped, with random weights. It runs in an environment of its own.

python superanimal.py heavy|light PHOTO...   prints the median milliseconds for a photo, as JSON

It stands in for the time of the real model: a detector on the photo, and HRNet-w32 on one animal at 256 px.
"""

import json
import statistics
import sys
import time

import timm
import torch
from PIL import Image
from torchvision.models import detection
from torchvision.transforms.functional import to_tensor

DETECTORS = {"heavy": detection.fasterrcnn_resnet50_fpn_v2, "light": detection.fasterrcnn_mobilenet_v3_large_fpn}

if __name__ == "__main__":
    detector = DETECTORS[sys.argv[1]](weights=None, weights_backbone=None, num_classes=2).eval()
    pose = timm.create_model("hrnet_w32", features_only=True, feature_location="", out_indices=(1,)).eval()

    @torch.inference_mode()
    def seconds(path: str) -> float:
        start, image = time.perf_counter(), Image.open(path).convert("RGB")
        detector([to_tensor(image)])
        pose(to_tensor(image.resize((256, 256)))[None])
        return time.perf_counter() - start

    seconds(sys.argv[2])
    print(json.dumps(1000 * statistics.median(map(seconds, sys.argv[2:]))))
