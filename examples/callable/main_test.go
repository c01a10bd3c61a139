package main

func Example() {
	main()
	// Output:
	// callable: [1 4]
	// callable: [1 16]
	// callable: [1 256]
	// partial run: [0.0625 0.25 1]
}
