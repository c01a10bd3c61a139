package shapeinfer

func fusedRules(r rules) {
	fusedVectorRules(r)
}
