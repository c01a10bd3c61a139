// Package image holds the kernels that resize, crop, warp, recolour, decode and encode images, and that filter boxes.
// A batch of images has the axes batch, height, width and channels.
//
// Which pixel a coordinate falls in can depend on its last bit, so coordinates are rounded where TensorFlow rounds them:
// mulAdd marks a product that it fuses with a sum, and a conversion to float32 one that no compiler may fuse.
package image

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/internal/num"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Add("ResizeBilinear", newResizeBilinear)
	t.Add("ResizeNearestNeighbor", newResizeNearest)
	t.Add("ResizeBicubic", resizeByTaps(bicubicTaps))
	t.Add("ResizeArea", resizeByTaps(areaTaps))
	t.Add("ScaleAndTranslate", newScaleAndTranslate)
	t.Add("ScaleAndTranslateGrad", newScaleAndTranslateGrad)
	t.Add("CropAndResize", newCropAndResize)
	t.Add("CropAndResizeGradBoxes", newCropAndResizeGradBoxes)
	t.Add("RandomCrop", newRandomCrop)
	t.Add("ExtractGlimpse", glimpseOp(false))
	t.Add("ExtractGlimpseV2", glimpseOp(true))
	t.Add("ImageProjectiveTransformV2", newProjectiveTransform)
	t.Add("ImageProjectiveTransformV3", newProjectiveTransform)
	addFloat[float32](t)
	addFloat[float64](t)
	addReal[int8](t)
	addReal[int16](t)
	addReal[int32](t)
	addReal[int64](t)
	addReal[uint8](t)
	addReal[uint16](t)

	single := table.Of[float32](t)
	t.Add("AdjustContrast", newAdjustContrast)
	single.Add("AdjustContrastv2", newAdjustContrast)
	single.Add("AdjustHue", table.Plain(adjustPixels(adjustHue)))
	single.Add("AdjustSaturation", table.Plain(adjustPixels(adjustSaturation)))
	single.Add("DrawBoundingBoxes", table.Plain(drawBoxes))
	single.Add("DrawBoundingBoxesV2", table.Plain(drawBoxes))

	for _, version := range []string{"", "V2", "V3", "V4", "V5", "WithOverlaps"} {
		t.Add("NonMaxSuppression"+version, newNonMaxSuppression)
	}
	t.Add("CombinedNonMaxSuppression", newCombinedSuppression)
	t.Add("SampleDistortedBoundingBox", newSampleBox)
	t.Add("SampleDistortedBoundingBoxV2", newSampleBox)
	t.Add("StatelessSampleDistortedBoundingBox", newSampleBox)

	for _, format := range []string{"Image", "Jpeg", "AndCropJpeg", "Png", "Gif", "Bmp"} {
		t.Add("Decode"+format, newDecode)
	}
	t.Add("ExtractJpegShape", table.Plain(extractJPEGShape))
	t.Add("EncodeJpeg", newEncodeJPEG)
	t.Add("EncodeJpegVariableQuality", table.Plain(encodeJPEGWithQuality))
	t.Add("EncodePng", newEncodePNG)
	return t
})

func addFloat[T num.Float](all table.Table) {
	addReal[T](all)
	t := table.Of[T](all)
	t.Add("ResizeBilinearGrad", resizeGrad[T](bilinearTaps))
	t.Add("ResizeBicubicGrad", resizeGrad[T](bicubicTaps))
	t.Add("CropAndResizeGradImage", newCropAndResizeGradImage[T])
	t.Add("RGBToHSV", table.Plain(convertPixels(rgbToHSV[T])))
	t.Add("HSVToRGB", table.Plain(convertPixels(hsvToRGB[T])))
}

func addReal[T num.Real](t table.Table) {
	table.Of[T](t).Add("ResizeNearestNeighborGrad", newResizeNearestGrad[T])
}
