package main

func Example() {
	main()
	// Output:
	// scores:0 float32[?,3]
	// [0.87 0.12 0.02]
}
