package shapeinfer

func storageRules(r rules) {
}
