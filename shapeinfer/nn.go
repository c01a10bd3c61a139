package shapeinfer

func nnRules(r rules) {
	convRules(r)
	activationRules(r)
	layerRules(r)
}
