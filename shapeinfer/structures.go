package shapeinfer

func structuresRules(r rules) {
}
