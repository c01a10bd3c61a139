package main

func Example() {
	main()
	// Output:
	// [-10.0 10.0 100.0]
	// [true false false]
}
