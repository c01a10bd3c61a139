package session

import "github.com/weft/weft/internal/optimize"

// Passes lists the optimisation passes, in the order in which they run.
func Passes() []string { return optimize.Names() }
