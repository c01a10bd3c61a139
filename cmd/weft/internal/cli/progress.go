package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// showProgress draws a bar of the fraction that is done, or a spinner if fraction is nil, until stop is called. It draws
// only on a terminal, and only for work that is slow enough to notice.
func showProgress(cmd *cobra.Command, what string, fraction func() float64) (stop func()) {
	screen, ok := cmd.ErrOrStderr().(*os.File)
	if !ok || !term.IsTerminal(int(screen.Fd())) {
		return func() {}
	}
	const (
		delay = 300 * time.Millisecond
		frame = 100 * time.Millisecond
		steps = 100
	)
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		total := steps
		if fraction == nil {
			total, fraction = -1, func() float64 { return 0 }
		}
		bar := progressbar.NewOptions(total, progressbar.OptionSetWriter(screen), progressbar.OptionSetDescription(what),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetSpinnerChangeInterval(0))
		// A bar that cannot be drawn is no reason to stop the work.
		for wait := delay; ; wait = frame {
			select {
			case <-time.After(wait):
				_ = bar.Set(min(int(fraction()*steps), steps-1))
			case <-done:
				if wait == frame {
					_ = bar.Clear()
				}
				return
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

// spinning returns what work does, and shows a spinner meanwhile.
func spinning[T any](cmd *cobra.Command, what string, work func() (T, error)) (T, error) {
	defer showProgress(cmd, what, nil)()
	return work()
}
