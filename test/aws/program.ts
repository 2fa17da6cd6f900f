// Runs a Pulumi program, again and again as one stack, and returns the resources that it declares.
import { runtime } from "@pulumi/pulumi";
import type { RegisterResourceRequest, RegisterResourceResponse } from "@pulumi/pulumi/proto/resource_pb";
import { getMonitor, waitForRPCs } from "@pulumi/pulumi/runtime/settings";
import type { Run } from "../../dynamic-providers/host/run";
import { KINDS, type AnyHooks, type Kind } from "../../dynamic-providers/kinds";
import { mockResource } from "../../testing";
import type { Properties } from "../support/aws/cloud";
import type { Lookups } from "./terraform/lookups";
import { References } from "./terraform/references";
import { camel, schemaOf } from "./terraform/schema";
import { addressOf, isAws, type Declared } from "./terraform/translate";

/** These decide what is declared, and need no machine, so their real hooks run. The package's other kinds are mocked. */
const DECIDING: string[] = ["Ec2Plan", "NodeName", "SshKey", "Tag", "AwsAccess"] satisfies Kind[];

export const kindOf = ({ type }: { type: string }) => type.split(":").at(-1)!;

function revealed(given: Properties): Properties {
    const value = runtime.unwrapRpcSecret(given);
    if (Array.isArray(value)) return value.map(revealed);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, revealed(item)]));
}

export class Program {
    readonly references = new References();
    private readonly stored = new Map<string, { id: string; inputs: Properties; state: Properties }>();

    constructor(
        private readonly lookups: Lookups,
        private readonly run: Run,
    ) {}

    async declare(program: () => void) {
        await runtime.setMocks({
            call: ({ token, inputs }) => this.lookups.ask(token, inputs),
            newResource: async (resource) => {
                if (isAws(resource)) return this.withMarks(resource);
                return DECIDING.includes(kindOf(resource)) ? this.throughHooks(resource) : mockResource(resource);
            },
        });
        // A mock is not told a resource's options, but the monitor is.
        const registered: [RegisterResourceRequest, string][] = [];
        const monitor = getMonitor() as Properties;
        const register = monitor.registerResource.bind(monitor);
        monitor.registerResource = (request: RegisterResourceRequest, reply: (...answer: unknown[]) => void) =>
            register(request, (error: unknown, response?: RegisterResourceResponse) => {
                if (response) registered.push([request, response.getUrn()]);
                reply(error, response);
            });
        program();
        await waitForRPCs();
        return registered.map(([request, urn]) => declaredBy(request, urn));
    }

    private withMarks(resource: runtime.MockResourceArgs) {
        const marks = Object.entries(schemaOf(resource.type).block.attributes!)
            .filter(([, { type, computed }]) => computed && type === "string")
            .map(([name]) => [camel(name), this.references.markFor(addressOf(resource), name)]);
        const state = { ...Object.fromEntries(marks), ...resource.inputs };
        return { id: state.id, state };
    }

    /** Calls the hooks as the engine would. */
    private async throughHooks(resource: runtime.MockResourceArgs) {
        const hooks = (await KINDS[kindOf(resource) as Kind]()) as AnyHooks;
        const key = `${resource.type} ${resource.name}`;
        const old = this.stored.get(key);
        const given = revealed(resource.inputs);
        const inputs = (await hooks.check?.(old?.inputs ?? {}, given, this.run)) ?? given;
        const { changes, replaces = [] } = old ? await hooks.diff(old.id, old.state, inputs, this.run) : {};
        const made = !old || replaces.length > 0 ? await hooks.create(inputs, this.run) : old;
        const state = made === old && changes ? await hooks.update!(old.id, old.state, inputs, this.run) : made.state;
        this.stored.set(key, { id: made.id, inputs, state });
        return { id: made.id, state };
    }
}

function declaredBy(request: RegisterResourceRequest, urn: string): Declared {
    const type = request.getType();
    const untranslated = [request.getRetainondelete(), request.getDeletedwith(), request.getImportid()];
    if (isAws({ type }) && untranslated.some(Boolean))
        throw new Error(`${urn} has an option that is not translated for Terraform.`);
    return {
        urn,
        type,
        name: request.getName(),
        inputs: revealed(request.getObject()!.toJavaScript()),
        dependencies: request.getDependenciesList(),
        ignoreChanges: request.getIgnorechangesList(),
        replaceOnChanges: request.getReplaceonchangesList(),
        deleteBeforeReplace: request.getDeletebeforereplace(),
    };
}
