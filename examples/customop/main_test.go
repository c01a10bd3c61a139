package main

func Example() {
	main()
	// Output:
	// y: float32[3] [-2 0 1]
	// dy/dx: float32[3] [1 0 1]
}
