package lower

import (
	"fmt"
	"math"

	"github.com/weft/weft/caffe2/internal/arg"
	"github.com/weft/weft/status"
)

const scheduleArgs = "base_lr policy stepsize gamma power max_iter num_iter multiplier start_multiplier end_multiplier " +
	"active_first active_period inactive_period multiplier_1 multiplier_2 m1 n1 m2 n2 m3 num_iter_1 num_iter_2 " +
	"max_lr min_lr decay period t_mult lr_shrink sub_policy_num_iters start_warmup_multiplier constant_warmup_num_iter " +
	"linear_warmup_num_iter cyclical_max_lr cyclical_step_size cyclical_decay cosine_min_lr cosine_max_lr cosine_period " +
	"cosine_t_mult cosine_lr_shrink"

// A schedule gives a learning rate, or a multiplier of one, for each iteration.
type schedule func(iteration float64) float64

// newSchedule reads the arguments of a LearningRate operator.
func newSchedule(args arg.List) (schedule, error) {
	if !args.Has("base_lr") {
		return nil, status.Errorf(status.InvalidArgument, "it needs the argument base_lr")
	}
	p := policy{args: args, base: args.Float("base_lr", 0)}
	multiplier, err := p.read()
	if args.Text("policy", "") == "composite" {
		multiplier, err = p.composite()
	}
	return func(i float64) float64 { return p.base * multiplier(i) }, err
}

// A policy reads the arguments with a prefix.
type policy struct {
	args   arg.List
	prefix string
	base   float64
}

func (p policy) get(name string, fallback float32) float64 {
	return p.args.Float(p.prefix+name, fallback)
}

func constant(v float64) schedule { return func(float64) float64 { return v } }

// until follows a before iteration n, and b from then on.
func until(n float64, a, b schedule) schedule {
	return func(i float64) float64 {
		if i < n {
			return a(i)
		}
		return b(i)
	}
}

// delayed starts s at iteration n.
func delayed(n float64, s schedule) schedule { return func(i float64) float64 { return s(i - n) } }

// warmUp rises from start to 1 over n iterations.
func warmUp(start, n float64) schedule {
	return until(n, func(i float64) float64 { return start + (1-start)*i/n }, constant(1))
}

func (p policy) read() (schedule, error) {
	gamma, power, n := p.get("gamma", 0), p.get("power", 0), p.get("num_iter", 0)
	inverse := func(i float64) float64 { return math.Pow(1+gamma*i, -power) }
	switch name := p.args.Text(p.prefix+"policy", ""); name {
	case "fixed":
		return constant(1), nil
	case "step":
		steps := p.get("stepsize", 0)
		if steps <= 0 {
			return nil, status.Errorf(status.InvalidArgument, "stepsize must be positive, but is %v", steps)
		}
		return func(i float64) float64 { return math.Pow(gamma, math.Trunc(i/steps)) }, nil
	case "exp":
		return func(i float64) float64 { return math.Pow(gamma, i) }, nil
	case "inv":
		return inverse, nil
	case "poly":
		last := p.get("max_iter", -1)
		return func(i float64) float64 { return math.Pow(1-i/last, power) }, nil
	case "linearWarmup":
		return warmUp(p.get("start_multiplier", 0), n), nil
	case "constantWarmup":
		return until(n, constant(p.get("multiplier", 0.5)), constant(1)), nil
	case "gate":
		return until(n, constant(p.get("multiplier_1", 1)), constant(p.get("multiplier_2", 1))), nil
	case "pieceWarmup":
		later := until(p.get("n2", 0), constant(p.get("m2", 0.5)), constant(p.get("m3", 0.5)))
		return until(p.get("n1", 0), constant(p.get("m1", 0.5)), later), nil
	case "hill":
		floor := p.get("end_multiplier", 0)
		return until(n, warmUp(p.get("start_multiplier", 0), n),
			func(i float64) float64 { return max(floor, inverse(i-n)) }), nil
	default:
		return p.readPhased(name)
	}
}

// readPhased reads the policies that repeat or have several phases.
func (p policy) readPhased(name string) (schedule, error) {
	flat, rising := p.get("constant_warmup_num_iter", 1e7), p.get("linear_warmup_num_iter", 1e7)
	start := p.get("start_warmup_multiplier", 0.1)
	afterWarmUp := func(s schedule) schedule {
		return until(flat, constant(start), delayed(flat, until(rising, warmUp(start, rising), delayed(rising, s))))
	}
	switch name {
	case "alter":
		active, inactive := p.get("active_period", -1), p.get("inactive_period", -1)
		phases := until(active, constant(1), constant(0))
		if p.get("active_first", 1) == 0 {
			phases = until(inactive, constant(0), constant(1))
		}
		return func(i float64) float64 { return phases(math.Mod(i, active+inactive)) }, nil
	case "slope":
		n1, m1, n2, m2 := p.get("num_iter_1", 0), p.get("multiplier_1", 0), p.get("num_iter_2", 0), p.get("multiplier_2", 0)
		return until(n1, constant(m1), func(i float64) float64 { return max(m2, m1+(i-n1)*(m2-m1)/(n2-n1)) }), nil
	case "cyclical":
		return p.cyclical(p.get("max_lr", 0.005), p.get("stepsize", 0), p.get("decay", 1)), nil
	case "cosine":
		return p.cosine(""), nil
	case "constantThenLinearWarmup":
		return afterWarmUp(constant(1)), nil
	case "compositeCyclical":
		return afterWarmUp(p.cyclical(p.get("cyclical_max_lr", 0.05), p.get("cyclical_step_size", 1e6),
			p.get("cyclical_decay", 1))), nil
	case "compositeCosine":
		return afterWarmUp(p.cosine("cosine_")), nil
	}
	return nil, status.Errorf(status.InvalidArgument, "there is no learning rate policy %q", name)
}

// cyclical is a triangle wave between the base rate and a peak that decays.
func (p policy) cyclical(peak, half, decay float64) schedule {
	return func(i float64) float64 {
		cycle := math.Trunc(i/(2*half)) + 1
		height := max(0, 1-math.Abs(i/half-2*cycle+1))
		return 1 + (math.Abs(peak)/math.Abs(p.base)-1)*height*math.Pow(decay, cycle-1)
	}
}

// cosine is annealing with restarts, whose periods grow by t_mult and whose rates shrink by lr_shrink.
func (p policy) cosine(prefix string) schedule {
	lo, hi, period := p.get(prefix+"min_lr", 0.1), p.get(prefix+"max_lr", 0.5), p.get(prefix+"period", 50)
	growth, shrink := p.get(prefix+"t_mult", 1), p.get(prefix+"lr_shrink", 0.99)
	return func(i float64) float64 {
		cycle := math.Floor(i / period)
		length, elapsed := period, i-period*cycle
		if growth != 1 {
			cycle = math.Floor(math.Log(1-i/period*(1-growth)) / math.Log(growth))
			length, elapsed = math.Pow(growth, cycle)*period, i-(1-math.Pow(growth, cycle))/(1-growth)*period
		}
		return math.Pow(shrink, cycle) * (lo + (hi-lo)*(1+math.Cos(math.Pi*elapsed/length))/2)
	}
}

// maxPolicies bounds the parts of a composite policy.
const maxPolicies = 256

// composite follows each of several policies for a number of iterations, and the last for ever.
func (p policy) composite() (schedule, error) {
	lengths := p.args.Ints("sub_policy_num_iters")
	if len(lengths) == 0 || len(lengths) > maxPolicies {
		return nil, status.Errorf(status.InvalidArgument, "sub_policy_num_iters must list 1 to %d lengths", maxPolicies)
	}
	whole, start := constant(1), 0.0
	for k, length := range lengths {
		p.prefix = fmt.Sprintf("sub_policy_%d_", k)
		part, err := p.read()
		if err != nil {
			return nil, err
		}
		scale := p.get("lr_scale", 1)
		whole = until(start, whole, func(i float64) float64 { return scale * part(i) })
		start += float64(length)
	}
	return whole, nil
}
