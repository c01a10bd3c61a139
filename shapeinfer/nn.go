package shapeinfer

func nnRules(r rules) {
}
