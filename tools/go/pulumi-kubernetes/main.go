// The real provider, without its schema and its Terraform mapping: the module lacks those generated files, and a
// program written with the SDK asks for neither.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

var version string

func main() {
	provider.Serve("kubernetes", version, []byte("{}"), []byte("{}"))
}
