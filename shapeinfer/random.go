package shapeinfer

func randomRules(r rules) {
}
