// Package signal holds the kernels of the Fourier transforms and of the audio ops.
package signal

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	for rank, suffix := range []string{"ND", "", "2D", "3D"} {
		t.Add("FFT"+suffix, fourierOp(forward, rank))
		t.Add("IFFT"+suffix, fourierOp(inverse, rank))
		t.Add("RFFT"+suffix, fourierOp(fromReal, rank))
		t.Add("IRFFT"+suffix, fourierOp(toReal, rank))
	}
	t.Add("AudioSpectrogram", newSpectrogram)
	t.Add("Mfcc", newMFCC)
	t.Add("DecodeWav", newDecodeWav)
	t.Add("EncodeWav", table.Plain(encodeWav))
	return t
})
