// Usage: gen-sdk python|go SCHEMA FOLDER
// Runs Pulumi's own code generators, as `pulumi package gen-sdk` has each language's host do.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"

	// The example needs it, and is built from this module's downloads.
	_ "github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	language, folder := os.Args[1], os.Args[3]
	text, err := os.ReadFile(os.Args[2])
	check(err)
	var spec schema.PackageSpec
	check(json.Unmarshal(text, &spec))
	pkg, err := schema.ImportSpec(spec, nil, schema.NewNullLoader(), schema.ValidationOptions{})
	check(err)

	var files map[string][]byte
	if language == "go" {
		files, err = gogen.GeneratePackage("gen-sdk", pkg, nil)
	} else {
		files, err = python.GeneratePackage("gen-sdk", pkg, nil, nil)
	}
	check(err)
	for name, content := range files {
		path := filepath.Join(folder, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, content, 0o644))
	}
}
