package shapeinfer

func mathRules(r rules) {
	elementwiseRules(r)
}
