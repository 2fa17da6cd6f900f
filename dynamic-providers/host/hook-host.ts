// Fits our hooks to Pulumi's provider interface, in a dynamic provider's process or in the plugin's.
import { setTimeout as sleep } from "node:timers/promises";
import type { dynamic } from "@pulumi/pulumi";
import { Diagnosis } from "../../base/diagnosis";
import { KINDS, STATE_FORMAT, type AnyHooks, type Kind } from "../kinds";
import { explain } from "../words/cures";
import { withoutUndefined } from "../../base/json";
import { Engine } from "./engine";
import { Unfinished } from "./hooks";
import { Run, type Log } from "./run";

/** Once the engine is gone, running hooks get this long to unlock the cluster. */
const EXIT_GRACE_MS = 3000;

/** What our errors turn into when the SDK prints them, so that we can tell that line from all others. */
const REPORTED = "pulumi-etcd-cluster: reported to the engine";

export type Properties = Record<string, unknown>;
export type HostedHooks = Required<Omit<dynamic.ResourceProvider<Properties, Properties>, "configure">>;

/** A process has one. It exits the process when the engine is killed, since nothing else would. */
export class HookHost {
    private readonly engine = new Engine(process.argv);
    private readonly cancelling = new AbortController();
    private readonly underWay = new Set<Promise<unknown>>();
    private readonly run: Run;

    /** Every message passes through `reword`. */
    constructor(private readonly reword = (message: string): string => message) {
        quietenSdk();
        const { signal } = this.engine;
        signal.addEventListener("abort", () => {
            void Promise.race([Promise.allSettled(this.underWay), sleep(EXIT_GRACE_MS)]).then(() => process.exit(1));
        });
        const log: Log = (kind, message, urn) => {
            this.engine.log(kind, reword(message), urn);
        };
        this.run = new Run({ log, signal, cancel: this.cancelling.signal, env: process.env });
        process.once("exit", () => {
            this.run.connections.close();
        });
    }

    cancel(): void {
        this.cancelling.abort(new Error("The run was cancelled."));
    }

    /** `format` is that of the shim, if there is one. */
    hooksOf(kind: string, format = STATE_FORMAT): HostedHooks {
        const { run } = this;
        const call = <Result>(stored: Properties, work: (hooks: AnyHooks) => Promise<Result>): Promise<Result> =>
            this.track(stored, load(kind, Math.max(format, Number(stored.format ?? STATE_FORMAT))).then(work));
        return {
            check: (olds, news) =>
                call({}, async (hooks) => ({
                    inputs: withoutUndefined({ ...((await hooks.check?.(olds, news, run)) ?? news) }),
                })),
            diff: (id, olds, news) => call(olds, async (hooks) => hooks.diff(id, olds, news, run)),
            create: (inputs) =>
                call(inputs, async (hooks) => {
                    const { id, state } = await hooks.create(inputs, run);
                    return { id, outs: toStore(state) };
                }),
            update: (id, olds, news) =>
                call(olds, async (hooks) => ({ outs: toStore((await hooks.update?.(id, olds, news, run)) ?? olds) })),
            read: (id, state = {}) =>
                call(state, async (hooks) => ({ id, props: toStore((await hooks.read?.(id, state, run)) ?? state) })),
            delete: (id, state) => call(state, async (hooks) => hooks.delete?.(id, state, run)),
        };
    }

    private track<Result>(stored: Properties, work: Promise<Result>): Promise<Result> {
        const running = work
            .catch((error: unknown) => Promise.reject(this.forEngine(error, stored)))
            .finally(() => this.engine.flush())
            .finally(() => this.underWay.delete(running));
        this.underWay.add(running);
        return running;
    }

    private forEngine(error: unknown, { __provider }: Properties): Error {
        if (error instanceof TypeError || error instanceof ReferenceError) return error;
        const message = this.reword(explain(error));
        const partial = error instanceof Unfinished && {
            id: error.id,
            properties: toStore({ ...error.state, __provider }),
            // The engine prints these in place of the message.
            reasons: [message],
        };
        return Object.assign(reported(message), partial);
    }
}

/** An error of which the user sees the message, once, and nothing else. */
export const reported = (message: string): Error =>
    Object.assign(new Error(message), { stack: "", toString: () => REPORTED });

async function load(kind: string, format: number): Promise<AnyHooks> {
    if (format <= STATE_FORMAT && Object.hasOwn(KINDS, kind)) return KINDS[kind as Kind]();
    throw new Diagnosis("newer-state", `This ${kind} was stored by a newer pulumi-etcd-cluster. Install that release.`);
}

function quietenSdk(): void {
    // Pulumi's SDK applies source maps to every stack trace, which takes 100 ms at the first refused connection.
    Reflect.deleteProperty(Error, "prepareStackTrace");
    // Both pipes break with the engine. The SDK would print that error to them without end, and no promise would settle.
    for (const pipe of [process.stdout, process.stderr]) pipe.on("error", () => undefined);
    // The SDK prints a hook's error, and the engine then prints its message. Once is enough.
    const print = console.error;
    console.error = (...parts: unknown[]) => {
        if (parts[0] !== `${REPORTED}: `) print(...parts);
    };
}

/** The engine's encoding refuses `undefined`. */
function toStore(state: object): Properties {
    return { ...withoutUndefined(state), format: STATE_FORMAT };
}
