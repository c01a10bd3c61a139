"""Goldens for the ops that resize, crop, recolour and filter. Those for file formats are in codec_ops."""

from typing import Any

import numpy as np
import tensorflow as tf
from record import Recorder

GRIDS: list[dict[str, Any]] = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
KERNELS = ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic")


def resizing(r: Recorder) -> None:
    images, grads = r.floats(2, 5, 3, 1), r.floats(2, 2, 7, 1)
    for grid in GRIDS:
        for method in ("Bilinear", "Bicubic", "NearestNeighbor"):
            r.op("Resize" + method, images=images, size=[2, 7], **grid)
        for method in ("Bilinear", "Bicubic"):
            r.op(f"Resize{method}Grad", grads=grads, original_image=images.astype(np.float64), rtol=1e-6, **grid)
        r.op("ResizeNearestNeighborGrad", grads=grads, size=[5, 3], **grid)
    for grid in GRIDS[:2]:
        r.op("ResizeArea", images=images, size=[2, 7], **grid)
    for dtype, channels in ((np.uint8, 3), (np.float16, 2), (np.int64, 1), (np.float32, 25)):
        r.op("ResizeBilinear", images=r.ints(0, 255, 1, 2, 2, channels, dtype=dtype), size=[3, 3])
    r.op("ResizeBilinear", images=images[:0], size=[2, 2])
    r.op("ResizeBilinear", images=images[:, :0], size=[2, 2])
    r.op("ResizeBilinear", images=images, size=np.array([0, 2], np.int32))
    r.op("ResizeBilinear", images=images, size=[2, 2], align_corners=True, half_pixel_centers=True)
    for i, kernel in enumerate((*KERNELS, "sinc")):
        move: dict[str, Any] = {"scale": [0.4, 2.1], "translation": [0.3, 1.0], "kernel_type": kernel, "antialias": i % 3 > 0}
        r.op("ScaleAndTranslate", images=images, size=[2, 7], **move)
        r.op("ScaleAndTranslateGrad", grads=grads, original_image=images, **move)


def cropping(r: Recorder) -> None:
    images = r.floats(2, 4, 5, 2)
    boxes: dict[str, Any] = {"boxes": np.array([[0.1, 0.2, 0.9, 0.7], [1.2, 1, 0, -0.1]], np.float32), "box_ind": [1, 0]}
    for size in ([3, 4], [1, 1]):
        grads = r.floats(2, *size, 2)
        for method in ("bilinear", "nearest"):
            r.op("CropAndResize", image=images, crop_size=size, method=method, extrapolation_value=7, **boxes)
            r.op("CropAndResizeGradImage", grads=grads, image_size=list(images.shape), T=tf.float32, method=method, **boxes)
        r.op("CropAndResizeGradBoxes", grads=grads, image=images, **boxes)
    r.op("CropAndResize", image=images[:1], crop_size=[1, 1], **boxes)
    r.op("CropAndResize", image=images, crop_size=[1, 1], boxes=[[0, 0, 1, np.inf]], box_ind=[0])
    for op in ("ExtractGlimpse", "ExtractGlimpseV2"):
        for centered in (False, True):
            for normalized in (False, True):
                flags: dict[str, Any] = {"centered": centered, "normalized": normalized, "uniform_noise": False, "noise": "zero"}
                r.op(op, input=images, size=[3, 2], offsets=[[0.4, 0.9], [-1.0, 2.0]], **flags)
    for noise in ("uniform", "gaussian"):
        r.op("ExtractGlimpse", input=np.ones_like(images), size=[2, 2], offsets=[[9.0, 9.0]] * 2, uniform_noise=False, noise=noise)
    warp: dict[str, Any] = {"transforms": [[1.7, 0.4, -6, -0.9, 2.2, 1.5, 0.02, -0.03]], "output_shape": [4, 6]}
    for interpolation in ("NEAREST", "BILINEAR"):
        for mode in ("CONSTANT", "NEAREST", "WRAP", "REFLECT"):
            r.op("ImageProjectiveTransformV3", images=images[:1], fill_value=3.0, interpolation=interpolation, fill_mode=mode, **warp)
        r.op("ImageProjectiveTransformV2", images=r.ints(0, 255, 2, 4, 5, 1, dtype=np.uint8), interpolation=interpolation, **warp)


def colors(r: Recorder) -> None:
    images = r.rng.random((2, 3, 2, 3), np.float32)
    images[0, 0] = [[0, 0, 0], [0.5, 0.5, 0.5]]
    for dtype in (np.float32, np.float64):
        r.op("RGBToHSV", images=images.astype(dtype))
        r.op("HSVToRGB", images=images.astype(dtype))
    for amount in (-0.3, 1.6):
        r.op("AdjustHue", images=images, delta=amount)
        r.op("AdjustSaturation", images=images, scale=amount)
        r.op("AdjustContrastv2", images=images, contrast_factor=amount)
    r.op("AdjustHue", images=images[..., :2], delta=0.1)
    boxes = (r.rng.random((1, 12, 4), np.float32) + np.array([-0.5, -0.5, 0.3, 0.3], np.float32))
    r.op("DrawBoundingBoxes", images=np.zeros((1, 8, 9, 4), np.float32), boxes=boxes)
    r.op("DrawBoundingBoxesV2", images=np.zeros((1, 8, 9, 1), np.float32), boxes=boxes, colors=r.floats(3, 4))


def selection(r: Recorder) -> None:
    boxes, scores = r.rng.random((12, 4), np.float32), r.rng.random(12, np.float32)
    common: dict[str, Any] = {"boxes": boxes, "scores": scores, "max_output_size": 10, "iou_threshold": 0.1}
    r.op("NonMaxSuppression", **common)
    r.op("NonMaxSuppressionV2", **common)
    r.op("NonMaxSuppressionV2", **(common | {"iou_threshold": 2.0}))
    r.op("NonMaxSuppressionV2", **(common | {"boxes": boxes.astype(np.float16), "scores": scores.astype(np.float16)}))
    r.op("NonMaxSuppressionV3", score_threshold=0.2, **common)
    r.op("NonMaxSuppressionV3", score_threshold=0.2, **(common | {"max_output_size": -1}))
    r.op("NonMaxSuppressionV4", score_threshold=0.2, pad_to_max_output_size=True, **common)
    for sigma in (0.0, 0.1):
        r.op("NonMaxSuppressionV5", score_threshold=0.2, soft_nms_sigma=sigma, **common)
    limits: dict[str, Any] = {"max_output_size": 4, "overlap_threshold": 0.5, "score_threshold": 0.0}
    r.op("NonMaxSuppressionWithOverlaps", overlaps=r.floats(6, 6), scores=scores[:6], **limits)
    for shapes, flag in ((1, False), (3, True)):
        limits = {"max_output_size_per_class": 2, "max_total_size": 7, "iou_threshold": 0.2, "score_threshold": 0.0}
        inputs: dict[str, Any] = {"boxes": r.floats(2, 4, shapes, 4), "scores": r.floats(2, 4, 3)}
        r.op("CombinedNonMaxSuppression", pad_per_class=flag, clip_boxes=flag, **inputs, **limits)
    crop: dict[str, Any] = {"image_size": [40, 50, 3], "bounding_boxes": [[[0.1, 0.2, 0.6, 0.5]]]}
    r.graph("SampleDistortedBoundingBox", lambda: [tf.raw_ops.SampleDistortedBoundingBox(seed=1, **crop)] * 3)
    r.op("SampleDistortedBoundingBoxV2", min_object_covered=0.9, seed=2, **crop)
    r.op("StatelessSampleDistortedBoundingBox", min_object_covered=0.5, seed=[1, 2], **crop)
    r.op("SampleDistortedBoundingBox", image_size=[4, 5, 3], bounding_boxes=r.floats(1, 0, 4))


def record(r: Recorder) -> None:
    resizing(r)
    cropping(r)
    colors(r)
    selection(r)
