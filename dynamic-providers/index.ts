// The entry point that the shim in a stack's state loads. It fits our hooks to Pulumi's dynamic provider interface.
import { setTimeout as sleep } from "node:timers/promises";
import type { dynamic } from "@pulumi/pulumi";
import { Diagnosis } from "../base/diagnosis";
import { explain } from "./words/cures";
import { Engine } from "./host/engine";
import { Unfinished } from "./host/hooks";
import { Run } from "./host/run";
import { KINDS, STATE_FORMAT, type AnyHooks, type Kind } from "./kinds";

/** Once the engine is gone, running hooks get this long to unlock the cluster. */
const EXIT_GRACE_MS = 3000;

/** What our errors turn into when the SDK prints them, so that `connect` can tell that line from all others. */
const REPORTED = "pulumi-etcd-cluster: reported to the engine";

type Properties = Record<string, unknown>;

let shared: { engine: Engine; run: Run } | undefined;
const underWay = new Set<Promise<unknown>>();

/** Stored shims call this function by name. */
export function host(format: number, kind: string): dynamic.ResourceProvider<Properties, Properties> {
    const { engine, run } = (shared ??= connect());

    function call<Result>(stored: Properties, work: (hooks: AnyHooks) => Promise<Result>): Promise<Result> {
        const running = (async () => {
            if (Math.max(format, Number(stored.format ?? STATE_FORMAT)) > STATE_FORMAT || !Object.hasOwn(KINDS, kind)) {
                throw new Diagnosis(
                    "newer-state",
                    `This ${kind} was stored by a newer pulumi-etcd-cluster. Install that release.`,
                );
            }
            return work(await KINDS[kind as Kind]());
        })()
            .catch((error: unknown) => Promise.reject(forEngine(error, stored)))
            .finally(() => engine.flush())
            .finally(() => underWay.delete(running));
        underWay.add(running);
        return running;
    }

    return {
        check: (olds, news) =>
            call({}, async (hooks) => ({ inputs: asJson((await hooks.check?.(olds, news, run)) ?? news) })),
        diff: (id, olds, news) => call(olds, async (hooks) => hooks.diff(id, olds, news, run)),
        create: (inputs) =>
            call(inputs, async (hooks) => {
                const { id, state } = await hooks.create(inputs, run);
                return { id, outs: toStore(state) };
            }),
        update: (id, olds, news) =>
            call(olds, async (hooks) => ({
                outs: toStore((await hooks.update?.(id, olds, news, run)) ?? olds),
            })),
        read: (id, state = {}) =>
            call(state, async (hooks) => ({
                id,
                props: toStore((await hooks.read?.(id, state, run)) ?? state),
            })),
        delete: (id, state) => call(state, async (hooks) => hooks.delete?.(id, state, run)),
    };
}

/** Also exits this process when the engine is killed, since nothing else would. */
function connect(): { engine: Engine; run: Run } {
    // Pulumi's SDK applies source maps to every stack trace, which takes 100 ms at the first refused connection.
    Reflect.deleteProperty(Error, "prepareStackTrace");
    // Both pipes break with the engine. The SDK would print that error to them without end, and no promise would settle.
    for (const pipe of [process.stdout, process.stderr]) pipe.on("error", () => undefined);
    // The SDK prints a hook's error, and the engine then prints its message. Once is enough.
    const print = console.error;
    console.error = (...parts: unknown[]) => {
        if (parts[0] !== `${REPORTED}: `) print(...parts);
    };
    const engine = new Engine(process.argv);
    engine.signal.addEventListener("abort", () => {
        void Promise.race([Promise.allSettled(underWay), sleep(EXIT_GRACE_MS)]).then(() => process.exit(1));
    });
    const run = new Run({ log: engine.log, signal: engine.signal, env: process.env });
    process.once("exit", () => {
        run.connections.close();
    });
    return { engine, run };
}

/** The engine's encoding refuses `undefined`. */
function asJson(value: object): Properties {
    return JSON.parse(JSON.stringify(value)) as Properties;
}

function toStore(state: object): Properties {
    return { ...asJson(state), format: STATE_FORMAT };
}

function forEngine(error: unknown, { __provider }: Properties): Error {
    if (error instanceof TypeError || error instanceof ReferenceError) return error;
    const message = explain(error);
    const partial = error instanceof Unfinished && {
        id: error.id,
        properties: { ...toStore(error.state), __provider },
        // The engine prints these in place of the message.
        reasons: [message],
    };
    return Object.assign(new Error(message), { stack: "", toString: () => REPORTED }, partial);
}
