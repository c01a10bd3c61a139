package args

import (
	"slices"

	"github.com/weft/weft/kernel"
)

// Sort is [slices.SortFunc], except that it gives up soon after the call's context ends.
func Sort[T any](c *kernel.Call, list []T, compare func(a, b T) int) (err error) {
	const poll = 1 << 16
	if len(list) < poll {
		slices.SortFunc(list, compare)
		return nil
	}
	steps := 0
	slices.SortFunc(list, func(a, b T) int {
		if steps++; steps%poll == 0 {
			err = c.Err()
		}
		if err != nil {
			return 0 // Among equal elements the sort ends at once.
		}
		return compare(a, b)
	})
	return err
}
