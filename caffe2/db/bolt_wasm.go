package db

// addBolt adds nothing, because bbolt maps files into memory.
func addBolt(map[string]Driver) {}
