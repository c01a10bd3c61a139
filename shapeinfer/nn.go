package shapeinfer

func nnRules(r rules) {
	activationRules(r)
	layerRules(r)
}
