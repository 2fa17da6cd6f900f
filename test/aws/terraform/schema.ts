// Pulumi's AWS provider takes its names from Terraform's, by rules. These are those rules, read backwards.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Properties } from "../../support/aws/cloud";
import { TOOLS } from "../bed/tools";

const PROVIDER = "registry.terraform.io/hashicorp/aws";

export interface Block {
    attributes?: Record<string, { type: Properties; computed?: boolean }>;
    block_types?: Record<string, { block: Block }>;
}

const SCHEMAS = JSON.parse(readFileSync(join(TOOLS, "schema.json"), "utf8")).provider_schemas[PROVIDER];
const IRREGULAR: Record<string, string> = { aws_lb_load_balancer: "aws_lb" };

const snake = (name: string) => name.replace(/(?<!^)[A-Z]/g, "_$&").toLowerCase();
export const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

/** For a token such as `aws:ec2/instance:Instance` or `aws:ec2/getAmi:getAmi`. */
export function schemaOf(token: string): { type: string; block: Block } {
    const [, module, get, name] = /^aws:(\w+)\/\w+:(get)?(\w+)$/.exec(token) ?? [];
    const all = get ? SCHEMAS.data_source_schemas : SCHEMAS.resource_schemas;
    const full = `aws_${module}_${snake(name)}`;
    const type = [IRREGULAR[full], full, `aws_${snake(name)}`].find((candidate) => candidate in all);
    if (!type) throw new Error(`Terraform's provider has nothing for ${token}.`);
    return { type, block: all[type].block };
}

/** Pulumi puts the name of a list in the plural. */
export function nameIn({ attributes, block_types }: Block, property: string) {
    const names = { ...attributes, ...block_types };
    const name = [snake(property), snake(property).replace(/s$/, "")].find((candidate) => candidate in names);
    if (!name) throw new Error(`Terraform's provider has no property ${property} among ${Object.keys(names)}.`);
    return name;
}

export function toTerraform(block: Block, inputs: Properties): Properties {
    const entries = Object.entries(inputs).map(([property, value]) => {
        const name = nameIn(block, property);
        const nested = block.block_types?.[name]?.block;
        return [name, nested ? [value].flat().map((item) => toTerraform(nested, item)) : value];
    });
    return Object.fromEntries(entries);
}

/** The result of a lookup. Where the state has null, Pulumi gives an empty string. */
export function fromTerraform(value: Properties, type: Properties): Properties {
    if (value === null) return type === "string" ? "" : undefined;
    const [kind, inner] = [type].flat();
    if (kind === "list" || kind === "set") return value.map((item: unknown) => fromTerraform(item, inner));
    if (kind !== "object") return value;
    const entries = Object.keys(inner).map((name) => [
        camel(name) + (Array.isArray(value[name]) && !name.endsWith("s") ? "s" : ""),
        fromTerraform(value[name], inner[name]),
    ]);
    return Object.fromEntries(entries);
}

export const typeOf = ({ attributes = {} }: Block) => [
    "object",
    Object.fromEntries(Object.entries(attributes).map(([name, { type }]) => [name, type])),
];
