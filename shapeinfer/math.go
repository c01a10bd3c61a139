package shapeinfer

func mathRules(r rules) {
	aggregateRules(r)
	elementwiseRules(r)
}
