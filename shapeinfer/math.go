package shapeinfer

func mathRules(r rules) {
	matMulRules(r)
	aggregateRules(r)
	elementwiseRules(r)
}
