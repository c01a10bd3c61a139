package shapeinfer

func stringsRules(r rules) {
}
