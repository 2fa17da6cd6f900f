// Writes what the program has declared as a configuration for Terraform.
import type { Properties } from "../../support/aws/cloud";
import type { References } from "./references";
import { nameIn, schemaOf, toTerraform } from "./schema";

export interface Declared {
    urn: string;
    type: string;
    name: string;
    inputs: Properties;
    dependencies: string[];
    ignoreChanges: string[];
    replaceOnChanges: string[];
    deleteBeforeReplace: boolean;
}

export function addressOf({ type, name }: Pick<Declared, "type" | "name">) {
    return `${schemaOf(type).type}.${name.replace(/[^\w-]/g, "_")}`;
}

export const isAws = ({ type }: Pick<Declared, "type">) => type.startsWith("aws:");

export function blockAt(address: string, body: Properties) {
    const [type, name] = address.split(".");
    return { [type]: { [name]: body } };
}

export function translate(declared: Declared[], references: References) {
    /** Terraform has none of the package's own resources, so a dependency on one passes to what that depends on. */
    const awsBehind = (urns: string[]) => {
        const found = new Set(declared.filter(({ urn }) => urns.includes(urn)));
        for (const each of found)
            for (const other of declared) if (!isAws(each) && each.dependencies.includes(other.urn)) found.add(other);
        return [...found].filter(isAws).map(addressOf);
    };

    const resource = declared.filter(isAws).flatMap((each) => {
        const { block } = schemaOf(each.type);
        const address = addressOf(each);
        // Pulumi's engine, and not the provider, replaces a resource for `replaceOnChanges`.
        const input = each.replaceOnChanges.map((path) => path.split(".").reduce((at, key) => at?.[key], each.inputs));
        const trigger = `terraform_data.${address.replace(".", "-")}`;
        const lifecycle = {
            create_before_destroy: !each.deleteBeforeReplace,
            ignore_changes: each.ignoreChanges.map((property) => nameIn(block, property)),
            replace_triggered_by: input.length > 0 ? [trigger] : [],
        };
        const body = references.asExpressions(toTerraform(block, each.inputs));
        return [
            blockAt(address, { ...body, lifecycle, depends_on: awsBehind(each.dependencies) }),
            ...(input.length > 0 ? [blockAt(trigger, { input: references.asExpressions(input) })] : []),
        ];
    });
    return { resource };
}
