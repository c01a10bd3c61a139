package shapeinfer

func fusedRules(r rules) {
	fusedProductRules(r)
	fusedVectorRules(r)
}
