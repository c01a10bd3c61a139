package vec

const hasAssembly = false

func unaryAsm(op Unary, dst, src *float32, n int, p, q float32)                        {}
func binaryAsm(op Binary, dst, a, b *float32, n, rows, sa, sb int)                     {}
func binaryLeftAsm(op Binary, dst, a, b *float32, n, rows, sa, sb int)                 {}
func binaryRightAsm(op Binary, dst, a, b *float32, n, rows, sa, sb int)                {}
func axpyAsm(dst, x, y *float32, n int, alpha float32)                                 {}
func scaleShiftAsm(dst, src, scale, shift *float32, n, rows int)                       {}
func adamAsm(w, m, v, g *float32, n int, a, b, c, d, e float32)                        {}
func reduceRowsAsm(op Reduction, dst, src *float32, n, rows int)                       {}
func reduceColumnsAsm(op Reduction, dst, src *float32, n, rows, stride int)            {}
func dotAsm(dst, a, b *float32, n int)                                                 {}
func fillAsm(dst *float32, n int, x float32)                                           {}
func softmaxAsm(dst, src *float32, n, rows int)                                        {}
func logSoftmaxAsm(dst, src *float32, n, rows int)                                     {}
func layerNormAsm(dst, src, gamma, beta *float32, n, rows int, count, epsilon float32) {}
func transposeAsm(dst, src *float32, dstStride, srcStride, tiles int)                  {}
func fromFloat16Asm(dst *float32, src *uint16, n int)                                  {}
func fromBFloat16Asm(dst *float32, src *uint16, n int)                                 {}
func toFloat16Asm(dst *uint16, src *float32, n int)                                    {}
func toBFloat16Asm(dst *uint16, src *float32, n int)                                   {}
