package shapeinfer

func parsingRules(r rules) {
}
