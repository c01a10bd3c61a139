package shapeinfer

func stateRules(r rules) {
}
