// The real provider, without its Terraform mapping and most of its schema: the module lacks those generated files. Only
// a YAML program asks for the schema, and ours declare nothing but the provider itself.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

var version string

const schema = `{
	"name": "kubernetes",
	"provider": { "inputProperties": { "kubeconfig": { "type": "string" }, "context": { "type": "string" } } }
}`

func main() {
	provider.Serve("kubernetes", version, []byte(schema), []byte("{}"))
}
