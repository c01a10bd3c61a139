//go:build !linux && !darwin

package savedmodel

import "errors"

// exchange cannot swap two folders in one step on this system.
func exchange(_, _ string) error { return errors.ErrUnsupported }
