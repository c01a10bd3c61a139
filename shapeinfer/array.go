package shapeinfer

func arrayRules(r rules) {
}
