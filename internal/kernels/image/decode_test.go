package image

import (
	"bytes"
	"errors"
	"image"
	"image/color/palette"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func decodeImage(t *testing.T, file string) error {
	t.Helper()
	sub, err := Kernels().Sub("DecodeImage", nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = sub.Eval(t.Context(), 1<<20, tensor.Scalar(file))
	return err
}

func bmpHeader(size string) string {
	return "BM\x00\x00\x00\x00\x00\x00\x00\x00\x20\x00\x00\x00\x28\x00\x00\x00" + size + "\x01\x00\x18\x00\x00\x00"
}

func TestHugeImagesAreRefused(t *testing.T) {
	const frame = ",\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02\x44\x01\x00"
	for name, file := range map[string]string{
		"JPEG": "\xff\xd8\xff\xc0\x00\x0b\x08\xf0\x00\xf0\x00\x01\x01\x11\x00",
		"BMP":  bmpHeader("\xff\xff\xff\x7f\x00\x00\x00\x80"),
		"GIF":  "GIF89a\x00\x04\x00\x04\x80\x00\x00\x00\x00\x00\xff\xff\xff" + strings.Repeat(frame, 200) + ";",
	} {
		if err := decodeImage(t, file); !errors.Is(err, status.InvalidArgument) || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: got %v, want an error that states the limit", name, err)
		}
	}
}

func TestDamagedFilesFailCleanly(t *testing.T) {
	m := image.NewPaletted(image.Rect(0, 0, 3, 2), palette.Plan9[:4])
	var animation, still bytes.Buffer
	if err := errors.Join(gif.EncodeAll(&animation, &gif.GIF{Image: []*image.Paletted{m, m}, Delay: []int{0, 0}}),
		png.Encode(&still, m)); err != nil {
		t.Fatal(err)
	}
	bitmap := bmpHeader("\x02\x00\x00\x00\x02\x00\x00\x00") + strings.Repeat("\x07", 16)
	rng := rand.New(rand.NewPCG(1, 2))
	for _, original := range []string{animation.String(), still.String(), bitmap} {
		if err := decodeImage(t, original); err != nil {
			t.Fatal(err)
		}
		for range 2000 {
			file := []byte(original)
			file[rng.IntN(len(file))] = byte(rng.IntN(256) >> rng.IntN(8))
			err := decodeImage(t, string(file[:len(file)-rng.IntN(2)*rng.IntN(len(file))]))
			if err != nil && !errors.Is(err, status.InvalidArgument) && !errors.Is(err, status.ResourceExhausted) {
				t.Fatalf("% x: %v", file, err)
			}
		}
	}
}
