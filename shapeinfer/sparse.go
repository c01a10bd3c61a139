package shapeinfer

func sparseRules(r rules) {
}
