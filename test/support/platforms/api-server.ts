// A client of the kube-apiserver that examples/control-plane starts.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { freePorts } from "../ports";
import { until } from "../system/waiting";
import type { Cleanup } from "../system/scratch";
import type { Stack } from "../stack";

export async function startApiServer(context: Cleanup, { folder, env }: Stack) {
    const [port] = await freePorts(1);
    const child = spawn(join(folder, "apiserver"), {
        env: { ...env, PORT: String(port) },
        stdio: ["ignore", "ignore", "pipe"],
    });
    let log = "";
    child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-4000)));
    const ended = once(child, "close");
    context.onTestFinished(async () => void (child.kill("SIGKILL"), await ended));

    const open = (path: string, body?: object, signal = AbortSignal.timeout(60_000)) =>
        new Promise<IncomingMessage>((resolve, reject) => {
            const [ca, token] = ["server.crt", "token"].map((name) => readFileSync(join(folder, ".run", name), "utf8"));
            const headers = { authorization: `Bearer ${token.trim()}`, "content-type": "application/json" };
            const options = { ca, headers, signal, agent: false, method: body ? "POST" : "GET" };
            request(`https://127.0.0.1:${port}${path}`, options, resolve)
                .on("error", reject)
                .end(body && JSON.stringify(body));
        });
    const call = async (path: string, body?: object) => {
        const response = await open(path, body);
        return { status: response.statusCode, body: await text(response) };
    };
    await until(
        "kube-apiserver is ready",
        async () => {
            if (child.exitCode !== null) throw new Error(`kube-apiserver has exited:\n${log}`);
            const answers = ["/readyz", "/api/v1/namespaces/default"].map((path) => call(path).catch(() => undefined));
            return (await Promise.all(answers)).every((answer) => answer?.status === 200);
        },
        180_000,
    );
    return { open, call };
}
