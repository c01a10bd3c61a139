package state

import (
	"math"

	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/num"
)

// realRules returns the optimisers that compare numbers or take their signs.
func realRules[T num.Float]() map[string]rule[T] {
	return map[string]rule[T]{
		"AdamWithAmsgrad":         {amsgrad[T], correctBias[T]},
		"AdaMax":                  {apply: adaMax[T]},
		"AddSign":                 {apply: addSign[T]},
		"PowerSign":               {apply: powerSign[T]},
		"ProximalGradientDescent": {apply: proximalGradientDescent[T]},
		"ProximalAdagrad":         {proximalAdagrad[T], checkRegularization[T]},
		"AdagradDA":               {apply: adagradDA[T]},
		"Ftrl":                    {ftrl[T], checkFtrl[T]},
		"FtrlV2":                  {ftrl[T], checkFtrl[T]},
	}
}

// checkFtrl checks only the sparse forms, as TensorFlow does.
func checkFtrl[T num.Float](s *settings[T]) error {
	if !s.sparse {
		return nil
	}
	return checkRegularization(s)
}

func checkRegularization[T num.Float](s *settings[T]) error {
	if usable := s.rate > 0 || s.rate == 0 && s.linearByRate; !usable {
		return args.Invalid("lr must be positive, but is %v", s.rate)
	}
	if s.l1 >= 0 && s.l2 >= 0 && s.l2Shrinkage >= 0 && s.ratePower <= 0 {
		return nil
	}
	return args.Invalid("l1 (%v), l2 (%v) and any l2_shrinkage (%v) must not be negative, nor any lr_power (%v) positive",
		s.l1, s.l2, s.l2Shrinkage, s.ratePower)
}

func sign[T num.Float](x T) T {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return x
}

// shrink moves x towards zero by the given amount, and no further.
func shrink[T num.Float](x, by T) T {
	if by <= 0 {
		return x
	}
	return sign(x) * max(max(x, -x)-by, 0)
}

func amsgrad[T num.Float](s *settings[T], b block[T]) {
	updateMoments(s, b)
	largest := b.slots[3]
	for i, v := range b.slots[2] {
		largest[i] = max(largest[i], v)
	}
	descendByMoments(s, b, largest)
}

func adaMax[T num.Float](s *settings[T], b block[T]) {
	w, m, v := b.slots[0], b.slots[1], b.slots[2]
	rate := s.rate / (1 - s.beta1Power)
	for i, g := range b.grad {
		m[i] += (g - m[i]) * (1 - s.beta1)
		v[i] = max(s.beta2*v[i], g, -g)
		w[i] -= rate * (m[i] / (v[i] + s.epsilon))
	}
}

func addSign[T num.Float](s *settings[T], b block[T]) {
	descendBySign(s, b, s.alpha-s.signDecay, s.alpha, s.alpha+s.signDecay)
}

func powerSign[T num.Float](s *settings[T], b block[T]) {
	scale := T(math.Exp(float64(s.logBase * s.signDecay)))
	descendBySign(s, b, 1/scale, 1, scale)
}

// descendBySign scales each step by whether the gradient agrees in sign with its moving average.
func descendBySign[T num.Float](s *settings[T], b block[T], opposed, neutral, agreed T) {
	w, m := b.slots[0], b.slots[1]
	for i, g := range b.grad {
		m[i] = m[i]*s.beta1 + g*(1-s.beta1)
		scale := neutral
		if agreement := sign(g) * sign(m[i]); agreement > 0 {
			scale = agreed
		} else if agreement < 0 {
			scale = opposed
		}
		w[i] -= s.rate * scale * g
	}
}

func proximalStep[T num.Float](s *settings[T], w, g, rate T) T {
	return shrink(w-g*rate, rate*max(s.l1, 0)) / (1 + s.l2*rate)
}

func proximalGradientDescent[T num.Float](s *settings[T], b block[T]) {
	w := b.slots[0]
	for i, g := range b.grad {
		w[i] = proximalStep(s, w[i], g, s.alpha)
	}
}

func proximalAdagrad[T num.Float](s *settings[T], b block[T]) {
	w, squares := b.slots[0], b.slots[1]
	for i, g := range b.grad {
		squares[i] += g * g
		w[i] = proximalStep(s, w[i], g, s.rate/root(squares[i]))
	}
}

func root[T num.Float](x T) T { return T(math.Sqrt(float64(x))) }

// adagradDA is dual averaging: the weights follow from the sums of the gradients and of their squares alone.
func adagradDA[T num.Float](s *settings[T], b block[T]) {
	w, sums, squares, step := b.slots[0], b.slots[1], b.slots[2], T(s.step)
	for i, g := range b.grad {
		sums[i] += g
		squares[i] += g * g
		w[i] = -s.rate * shrink(sums[i], step*s.l1) / (s.l2*step*s.rate + root(squares[i]))
	}
}

// ftrl is "follow the regularised leader". Its first version has no l2_shrinkage, which leaves that zero.
func ftrl[T num.Float](s *settings[T], b block[T]) {
	w, squares, linear := b.slots[0], b.slots[1], b.slots[2]
	scale, divisor := T(1), s.rate
	if s.linearByRate {
		scale, divisor = s.rate, 1
	}
	for i, g := range b.grad {
		sum := squares[i] + g*g
		before, after := root(squares[i]), root(sum)
		if s.ratePower != -0.5 {
			exponent := float64(-s.ratePower)
			before, after = T(math.Pow(float64(squares[i]), exponent)), T(math.Pow(float64(sum), exponent))
		}
		squares[i] = sum
		linear[i] += (g+2*s.l2Shrinkage*w[i])*scale - (after-before)/divisor*w[i]
		if w[i] = 0; max(linear[i], -linear[i]) > s.l1*scale {
			w[i] = -shrink(linear[i], s.l1*scale) / (after/divisor + 2*s.l2*scale)
		}
	}
}
