package main

func Example() {
	main()
	// Output:
	// quadrants: [1 3]
}
