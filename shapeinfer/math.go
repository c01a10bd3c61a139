package shapeinfer

func mathRules(r rules) {
}
