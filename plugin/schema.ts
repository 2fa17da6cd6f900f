// Pulumi's description of the plugin, from which it generates each language's SDK. `npm run schema` writes the file.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

export interface TypeSpec {
    type?: string;
    $ref?: string;
    items?: TypeSpec;
    additionalProperties?: TypeSpec;
    oneOf?: TypeSpec[];
    /** It takes no Output. */
    plain?: true;
}

export type Properties = Record<string, TypeSpec & { description?: string; default?: boolean; secret?: true }>;

export interface ObjectSpec {
    description?: string;
    properties?: Properties;
    required?: string[];
}

export interface ResourceSpec extends ObjectSpec {
    isComponent: true;
    inputProperties?: Properties;
    requiredInputs?: string[];
    methods?: Record<string, string>;
}

export interface Schema {
    types: Record<string, ObjectSpec & { type: string; enum?: { value: string }[] }>;
    resources: Record<string, ResourceSpec>;
    functions: Record<string, { description?: string; inputs: ObjectSpec; outputs: ObjectSpec }>;
}

export const tokenOf = (name: string): string => `etcd-cluster:index:${name}`;

export function readSchema(): Schema & { version: string } {
    const root = dirname(require.resolve("pulumi-etcd-cluster/package.json"));
    const read = (file: string): unknown => JSON.parse(readFileSync(join(root, file), "utf8"));
    return {
        ...(read("plugin/schema.json") as Schema),
        version: (read("package.json") as { version: string }).version,
    };
}
