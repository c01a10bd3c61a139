package shapeinfer

func imageRules(r rules) {
}
