// Package tests holds the tests that cross packages: golden protos, whole models, interoperability and the order of
// packages.
package tests
