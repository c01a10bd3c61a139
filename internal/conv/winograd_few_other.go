//go:build !amd64

package conv

func fewTilesAVX512(_, _, _ *float32, _, _, _, _, _, _, _ int) {
	panic("no AVX-512 on this architecture")
}
