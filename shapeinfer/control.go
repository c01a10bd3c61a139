package shapeinfer

func controlRules(r rules) {
}
