package shapeinfer

func nnRules(r rules) {
	layerRules(r)
}
