package shapeinfer

func linalgRules(r rules) {
}
