// Weft inspects, runs, times, converts and draws machine-learning models. Run "weft help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/weft/weft/cmd/weft/internal/cli"
)

//go:generate go run . ops --markdown ../../docs/ops.md

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
