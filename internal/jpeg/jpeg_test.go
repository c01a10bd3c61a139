package jpeg

import (
	"bytes"
	"errors"
	"image"
	standard "image/jpeg"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/internal/par"
	"github.com/weft/weft/status"
)

// ramp is smooth, so that it survives compression.
func ramp(height, width, channels int) Image {
	m := Image{make([]byte, height*width*channels), height, width, channels}
	for i := range m.Pixels {
		y, x, c := i/channels/width, i/channels%width, i%channels
		m.Pixels[i] = byte(20 + 100*y/height + 40*(c+1)*x/width)
	}
	return m
}

func encode(t testing.TB, m Image, s Settings) []byte {
	t.Helper()
	file, err := Encode(new(par.Team), m, s)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// decode reads the whole image unless o has a window. It skips large ones.
func decode(file []byte, o Options) ([]byte, error) {
	d, err := NewDecoder(string(file))
	if err != nil || d.width*d.height > 1<<19 {
		return nil, err
	}
	if height, width, _ := d.Size(o.Ratio); o.Window.Empty() {
		o.Window = image.Rect(0, 0, width, height)
	}
	pixels := make([]byte, o.Window.Dx()*o.Window.Dy()*o.Channels)
	return pixels, d.Decode(new(par.Team), pixels, o)
}

func TestRoundTrip(t *testing.T) {
	const tolerance = 6
	for _, s := range []Settings{{}, {Subsample: true}, {Optimize: true}, {Subsample: true, Progressive: true}} {
		for _, m := range []Image{ramp(1, 1, 3), ramp(67, 131, 3), ramp(40, 57, 1)} {
			s.Quality = 95
			file := encode(t, m, s)
			pixels, err := decode(file, Options{Channels: m.Channels, Ratio: 1, Fancy: true, Accurate: true, MinFraction: 1})
			if err != nil {
				t.Fatal(err)
			}
			other, err := standard.Decode(bytes.NewReader(file))
			if err != nil {
				t.Fatalf("%+v: image/jpeg: %v", s, err)
			}
			for i, want := range m.Pixels {
				r, g, b, _ := other.At(i/m.Channels%m.Width, i/m.Channels/m.Width).RGBA()
				for _, got := range []byte{pixels[i], byte([]uint32{r, g, b}[i%m.Channels] >> 8)} {
					if max(got, want)-min(got, want) > tolerance {
						t.Fatalf("%+v, %d×%d: sample %d is %d, want %d", s, m.Height, m.Width, i, got, want)
					}
				}
			}
		}
	}
}

func TestWindowIsPartOfTheWhole(t *testing.T) {
	file := encode(t, ramp(45, 53, 3), Settings{Quality: 80, Subsample: true})
	for _, ratio := range []int{1, 2, 4, 8} {
		o := Options{Channels: 3, Ratio: ratio}
		whole, err := decode(file, o)
		width := ceilDiv(53, ratio)
		o.Window = image.Rect(width/2, 20/ratio, width-1, ceilDiv(45, ratio))
		got, windowErr := decode(file, o)
		var want []byte
		for y := o.Window.Min.Y; y < o.Window.Max.Y; y++ {
			want = append(want, whole[y*width*3:][3*o.Window.Min.X:3*o.Window.Max.X]...)
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil || windowErr != nil {
			t.Errorf("ratio %d: %v, %v (-want +got):\n%s", ratio, err, windowErr, diff)
		}
	}
}

func TestTruncatedFile(t *testing.T) {
	file := encode(t, ramp(64, 64, 1), Settings{Quality: 90})
	tests := []struct {
		options Options
		last    int // the last sample, or -1 for an error
	}{
		{Options{MinFraction: 1}, -1},
		{Options{MinFraction: 0.25}, 0},
		{Options{MinFraction: 1, Recover: true}, 128},
	}
	for _, test := range tests {
		test.options.Channels, test.options.Ratio = 1, 1
		got := -1
		if pixels, err := decode(file[:len(file)-40], test.options); err == nil {
			got = int(pixels[len(pixels)-1])
		}
		if got != test.last {
			t.Errorf("%+v: got %d, want %d", test.options, got, test.last)
		}
	}
}

func TestDamagedFilesFailCleanly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, progressive := range []bool{false, true} {
		s := Settings{Quality: 90, Subsample: true, Optimize: true, Progressive: progressive}
		original := encode(t, ramp(19, 35, 3), s)
		for range 3000 {
			file := bytes.Clone(original)
			for range 1 + rng.IntN(3) {
				file[rng.IntN(len(file))] ^= byte(rng.IntN(256) >> rng.IntN(8))
			}
			o := Options{Channels: 1 + 2*rng.IntN(2), Ratio: 1 << rng.IntN(4), Fancy: true}
			if _, err := decode(file[:len(file)-rng.IntN(20)], o); err != nil && !errors.Is(err, status.InvalidArgument) {
				t.Fatalf("% x: %v", file, err)
			}
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	m := ramp(480, 640, 3)
	for i := range m.Pixels {
		m.Pixels[i] += byte(rand.IntN(16))
	}
	file := encode(b, m, Settings{Quality: 90, Subsample: true})
	for b.Loop() {
		if _, err := decode(file, Options{Channels: 3, Ratio: 1, Fancy: true}); err != nil {
			b.Fatal(err)
		}
	}
}
