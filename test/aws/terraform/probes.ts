// Asks the provider what a change of each single property would do, including those that the program ignores.
import { UNKNOWN } from "../../../spec/unknown";
import type { Properties } from "../../support/aws/cloud";
import { kindOf } from "../program";
import type { Comparison } from "../stand-in";
import type { Workspace } from "./cli";
import { mapText } from "./references";
import { schemaOf, toTerraform } from "./schema";
import { addressOf, blockAt, type Declared } from "./translate";

type Variant = [label: string, value: Properties];

/** Each copy of `value` with one list shortened, or with one leaf unknown, as it is when it comes from a new resource. */
function variantsOf(value: Properties, path: string): Variant[] {
    if (typeof value !== "object") return [[path, UNKNOWN]];
    const inner = Object.keys(value).flatMap((key) =>
        variantsOf(value[key], `${path}.${key}`).map(([label, leaf]): Variant => [
            label,
            Object.assign(structuredClone(value), { [key]: leaf }),
        ]),
    );
    return Array.isArray(value) && value.length > 1 ? [...inner, [`${path} shortened`, value.slice(1)]] : inner;
}

/** Plans them all at once, each on its own copy of the resource in `state`. The inputs must have their real values. */
export async function probe(workspace: Workspace, resources: Declared[], state: Properties): Promise<Comparison[]> {
    const all = resources.flatMap((resource) => [
        // If AWS reads a value back differently, that would decide the other probes of this resource.
        { resource, news: resource.inputs, label: `${addressOf(resource)} unchanged` },
        ...variantsOf(resource.inputs, kindOf(resource)).map(([label, news]) => ({ resource, news, label })),
    ]);
    const probes = all
        .filter(({ label }, index) => all.findIndex((other) => other.label === label) === index)
        .map((each, index) => ({ ...each, name: `probe${index}`, ...schemaOf(each.resource.type) }));

    const copies = probes.map(({ resource, name }) => {
        const stored = state.resources.find((each: Properties) => `${each.type}.${each.name}` === addressOf(resource));
        return { ...stored, name, instances: [{ ...stored.instances[0], dependencies: [] }] };
    });
    const blocks = probes.map(({ type, name, block, news }) => {
        const body = mapText(toTerraform(block, news), (text) =>
            text.replace(UNKNOWN, "${terraform_data.later.output}"),
        );
        return blockAt(`${type}.${name}`, body);
    });
    workspace.state = { ...state, resources: copies };
    workspace.configure({ resource: [...blocks, blockAt("terraform_data.later", { input: "${timestamp()}" })] });
    const plan = await workspace.ok("plan", "-refresh=false");

    return probes.map(({ resource, label, news, type, name }) => ({
        label,
        kind: kindOf(resource),
        olds: resource.inputs,
        oldInputs: resource.inputs,
        news,
        ignoreChanges: [],
        replaceOnChanges: [],
        planned: plan[`${type}.${name}`] ?? "same",
    }));
}
