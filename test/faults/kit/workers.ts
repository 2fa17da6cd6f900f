// The processes of worker.cjs. One that has finished its job unharmed gets another.
import { fork, type ChildProcess } from "node:child_process";
import { join } from "node:path";
import type { Status } from "../../../spec/status";
import type { Run } from "../operators/operator";
import { TAP } from "../operators/pulumi";

/** A worker is soon killed, so optimizing its code, or collecting its garbage on other threads, only costs processor time. */
const FRUGAL = ["--no-opt", "--single-threaded-gc", "--min-semi-space-size=16"];

const idle: ChildProcess[] = [];

function takeWorker() {
    const preloads = [join(import.meta.dirname, "../../support/setup/code-cache.cjs"), TAP];
    return (
        idle.pop() ??
        fork(join(import.meta.dirname, "worker.cjs"), {
            execArgv: [...FRUGAL, ...preloads.flatMap((file) => ["--require", file])],
            env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined },
        })
    );
}

export type Job = Run & { stop(): void };

/** `onStatus` gets the status of a reconciler that has finished. */
export function startJob(job: object, onStatus?: (status: Status) => void): Job {
    const worker = takeWorker();
    const printed = { output: "" };
    let [isOver, isSignalled] = [false, false];
    const child = {
        exitCode: null as number | null,
        kill: (signal: NodeJS.Signals) => !isOver && (isSignalled = worker.kill(signal)),
    };
    const ended = new Promise<{ code: number | null; output: string }>((resolve) => {
        const end = (code: number | null) => {
            [isOver, child.exitCode] = [true, code ?? 1];
            worker.removeAllListeners();
            resolve({ code, ...printed });
        };
        worker.on("close", end);
        worker.on("message", ({ line, status, code }: { line?: string; status?: Status; code?: number }) => {
            if (line !== undefined) printed.output += `${line}\n`;
            if (status) onStatus?.(status);
            if (code === undefined) return;
            end(code);
            if (isSignalled) worker.kill("SIGKILL");
            else idle.push(worker);
        });
    });
    worker.send(job);
    return { child, ended, printed, stop: () => void (isOver || isSignalled || worker.send({})) };
}
