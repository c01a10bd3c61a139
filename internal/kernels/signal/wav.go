package signal

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/kernel"
)

// wavFormat is the "fmt " chunk of a WAV file.
type wavFormat struct {
	Encoding, Channels        uint16
	Rate, BytesPerSecond      uint32
	BytesPerFrame, SampleBits uint16
}

// pcm16 describes the one encoding that is supported: 16-bit integers.
func pcm16(channels uint16, rate uint32) wavFormat {
	return wavFormat{1, channels, rate, 2 * uint32(channels) * rate, 2 * channels, 16}
}

const (
	fullScale   = 1 << 15
	maxChannels = math.MaxUint16 / 2
)

// parseWav returns the format and the bytes of the samples.
func parseWav(file string) (format wavFormat, samples string, err error) {
	if len(file) < 12 || file[:4] != "RIFF" || file[8:12] != "WAVE" {
		return format, "", args.Invalid("contents is not a WAV file")
	}
	found := false
	for rest := file[12:]; len(rest) > 0; {
		if len(rest) < 8 {
			return format, "", args.Invalid("the WAV file ends inside a chunk's header")
		}
		name, size := rest[:4], int(binary.LittleEndian.Uint32([]byte(rest[4:8])))
		body := rest[8:min(8+size, len(rest))]
		rest = rest[min(8+size+size%2, len(rest)):]
		switch {
		case name == "fmt ":
			err := binary.Read(strings.NewReader(body), binary.LittleEndian, &format)
			if err != nil || format.Channels == 0 || format.Channels > maxChannels ||
				format != pcm16(format.Channels, format.Rate) {
				return format, "", args.Invalid("only 16-bit PCM is supported, but the WAV file has %+v", format)
			}
		case name != "data":
		case found || format.Channels == 0:
			return format, "", args.Invalid("a WAV file must have one data chunk, after its format")
		case len(body) < size:
			return format, "", args.Invalid("the WAV file has %d of its %d bytes of samples", len(body), size)
		default:
			samples, found = body, true
		}
	}
	if !found {
		return format, "", args.Invalid("the WAV file has no data chunk")
	}
	return format, samples, nil
}

// newDecodeWav gives [samples, channels] in [-1, 1). Missing samples are zeros, and missing channels repeat the last.
func newDecodeWav(n *kernel.Node) (kernel.Func, error) {
	desired := [2]int{n.Int("desired_samples"), n.Int("desired_channels")}
	return func(c *kernel.Call) error {
		file, err := args.Scalar[string](c.In(0), "contents")
		if err != nil {
			return err
		}
		format, samples, err := parseWav(file)
		if err != nil {
			return err
		}
		frames, channels := len(samples)/int(format.BytesPerFrame), int(format.Channels)
		dims := [2]int{frames, channels}
		for i, size := range desired {
			if size != -1 {
				dims[i] = size
			}
		}
		out, err := kernel.Zeros[float32](c, 0, dims[:]...)
		if err != nil {
			return err
		}
		for frame := range min(frames, dims[0]) {
			for channel := range dims[1] {
				at := 2 * (frame*channels + min(channel, channels-1))
				out[frame*dims[1]+channel] = float32(int16(samples[at])|int16(samples[at+1])<<8) / fullScale
			}
		}
		return kernel.SetScalar(c, 1, int32(format.Rate))
	}, nil
}

func encodeWav(c *kernel.Call) error {
	const headerBytes = 44
	audio := c.In(0)
	rate, err := args.Int(c.In(1), "sample_rate")
	if err != nil {
		return err
	}
	if audio.Rank() != 2 || audio.Dim(1) < 1 || audio.Dim(1) > maxChannels || rate <= 0 {
		return args.Invalid("audio must be a matrix with 1 to %d columns, and sample_rate positive, but they are %v and %d",
			maxChannels, audio.Shape(), rate)
	}
	size := headerBytes + 2*audio.Len()
	if size > math.MaxUint32 {
		return args.Invalid("audio of shape %v is too long for a WAV file", audio.Shape())
	}
	if err := budget.Admit(size, 2); err != nil {
		return err
	}
	order := binary.LittleEndian
	file := order.AppendUint32(append(make([]byte, 0, size), "RIFF"...), uint32(size-8))
	file = order.AppendUint32(append(file, "WAVEfmt "...), uint32(binary.Size(wavFormat{})))
	if file, err = binary.Append(file, order, pcm16(uint16(audio.Dim(1)), uint32(rate))); err != nil {
		return err
	}
	file = order.AppendUint32(append(file, "data"...), uint32(size-headerBytes))
	for _, x := range kernel.In[float32](c, 0) {
		file = order.AppendUint16(file, uint16(int16(max(-fullScale, min(math.Round(float64(x)*fullScale), fullScale-1)))))
	}
	return kernel.SetScalar(c, 0, string(file))
}
