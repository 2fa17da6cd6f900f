// Answers the program's lookups with the provider's data sources.
import { setImmediate } from "node:timers/promises";
import type { Properties } from "../../support/aws/cloud";
import type { Workspace } from "./cli";
import { fromTerraform, schemaOf, toTerraform, typeOf } from "./schema";

export interface Lookup {
    token: string;
    args: Properties;
    result?: Properties;
    error?: string;
}

/** A command takes seconds, so the lookups that wait share one, and each question is asked once. */
export class Lookups {
    private readonly asked = new Map<string, Lookup>();
    private queue: Promise<unknown> = Promise.resolve();

    constructor(private readonly workspace: Workspace) {}

    get all() {
        return [...this.asked.values()];
    }

    async ask(token: string, args: Properties) {
        const key = JSON.stringify([token, args]);
        const lookup = this.asked.get(key) ?? { token, args };
        this.asked.set(key, lookup);
        await (this.queue = this.queue.then(() => setImmediate()).then(() => this.answerWaiting()));
        // The SDK reads it as an error of gRPC.
        if (lookup.error) throw Object.assign(new Error(lookup.error), { details: lookup.error });
        return lookup.result;
    }

    private async answerWaiting(): Promise<void> {
        const waiting = this.all
            .filter(({ result, error }) => !result && !error)
            .map((lookup, index) => ({ lookup, name: `lookup${index}`, ...schemaOf(lookup.token) }));
        if (waiting.length === 0) return;
        const data = waiting.map(({ lookup, name, type, block }) => ({
            [type]: { [name]: toTerraform(block, lookup.args) },
        }));
        const { errors } = await this.workspace.configure({ data }).attempt("apply", "-auto-approve");
        if (Object.keys(errors).length > 0) {
            // Terraform stores no result if one lookup fails.
            for (const { lookup, name, type } of waiting) lookup.error = errors[`data.${type}.${name}`];
            if (!waiting.some(({ lookup }) => lookup.error)) throw new Error(JSON.stringify(errors));
            return this.answerWaiting();
        }
        const values = this.workspace.values();
        for (const { lookup, name, type, block } of waiting)
            lookup.result = fromTerraform(values[`${type}.${name}`], typeOf(block));
    }
}
