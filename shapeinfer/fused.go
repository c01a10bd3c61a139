package shapeinfer

func fusedRules(r rules) {
}
