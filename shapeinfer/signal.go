package shapeinfer

func signalRules(r rules) {
}
