package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/feed"
	"github.com/weft/weft/cmd/weft/internal/model"
	"github.com/weft/weft/savedmodel"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// A call is a run that is ready.
type call struct {
	model     *model.Model
	signature *savedmodel.Signature
	args      []*tensor.Dense
	// madeUp describes the inputs whose shapes or contents --random had to guess.
	madeUp []string
}

// signature returns what the flags select, with its variables set.
func (f *modelFlags) signature(cmd *cobra.Command, m *model.Model) (*savedmodel.Signature, error) {
	s, err := m.Select(f.Request)
	if err != nil || len(f.Setup) > 0 {
		return s, err
	}
	n, err := m.Initialize(cmd.Context(), s)
	if n > 0 && err == nil {
		notice(cmd, "a GraphDef holds no values of variables, so it ran %s", count(n, "initialiser"))
	}
	return s, err
}

// prepare selects what to run, and gives each input its value.
func (f *modelFlags) prepare(cmd *cobra.Command, m *model.Model) (*call, error) {
	s, err := f.signature(cmd, m)
	if err != nil {
		return nil, err
	}
	c := &call{model: m, signature: s, args: make([]*tensor.Dense, len(s.Inputs))}
	random := rand.New(rand.NewPCG(f.seed, 0))
	var missing []string
	for i, p := range s.Inputs {
		value := f.values[p.Name]
		switch {
		case value != nil:
		case p.Default != nil:
			c.args[i] = p.Default
			continue
		case f.random:
			value = feed.Random()
		default:
			missing = append(missing, fmt.Sprintf("%s %v", p.Name, p.Spec))
			continue
		}
		tell := func(message string) { notice(cmd, "feed %q: %s", p.Name, message) }
		to := feed.Input{Spec: model.LikelySpec(p), Random: random, Notice: tell}
		if c.args[i], err = value.Fit(cmd.Context(), to); err != nil {
			return nil, status.Wrapf(err, "feed %q", p.Name)
		}
		if f.values[p.Name] == nil && (!p.Shape.IsKnown() || !p.DType.IsFloat()) {
			c.madeUp = append(c.madeUp, fmt.Sprintf("%s %v", p.Name, c.args[i].Spec()))
		}
		if !p.Shape.Accepts(c.args[i].Dims()) {
			tell(fmt.Sprintf("its shape is %v, but the model declares %v", c.args[i].Shape(), p.Shape))
		}
	}
	if missing != nil {
		return nil, invalid("no value for %s; add --feed NAME=VALUE, or --random", strings.Join(missing, ", "))
	}
	return c, nil
}

func (c *call) run(ctx context.Context, options ...session.RunOption) ([]*tensor.Dense, error) {
	values, err := c.model.Run(ctx, c.signature, c.args, options...)
	if c.madeUp != nil && (errors.Is(err, status.InvalidArgument) || errors.Is(err, status.OutOfRange)) {
		const advice = "give real ones as in --feed NAME=FILE, or sizes as in --feed 'NAME=random[1,64,64,3]'"
		return nil, fmt.Errorf("%w\nmade-up values may not suit %s; %s", err, strings.Join(c.madeUp, ", "), advice)
	}
	return values, err
}
