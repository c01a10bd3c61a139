package shapeinfer

func quantizationRules(r rules) {
}
