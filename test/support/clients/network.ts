// An HTTP proxy, and names for servers on loopback, since a loopback address is never sent to a proxy.
import dns from "node:dns";
import { createServer, request as forward } from "node:http";
import { connect } from "node:net";
import { vi } from "vitest";
import type { Cleanup } from "../system/scratch";
import { listen } from "./listen";

/** Until the test ends, this process finds every name at 127.0.0.1, and asks no name server. */
export function resolveToLoopback(context: Cleanup) {
    const lookup = dns.lookup as (...args: unknown[]) => void;
    const spy = vi
        .spyOn(dns, "lookup")
        .mockImplementation(((_name: string, ...rest: unknown[]) => lookup("127.0.0.1", ...rest)) as never);
    context.onTestFinished(() => spy.mockRestore());
}

/** The same, as code for a child process. */
export const RESOLVE_TO_LOOPBACK =
    'const dns = require("node:dns"), { lookup } = dns; dns.lookup = (_name, ...rest) => lookup("127.0.0.1", ...rest);';

/** It finds every name at 127.0.0.1. `asked` has the `host:port` of each tunnel and of each plain request. */
export async function startProxy(context: Cleanup) {
    const asked: string[] = [];
    const server = createServer((request, response) => {
        const { method, headers, url } = request;
        const { host, port, pathname, search } = new URL(url!);
        asked.push(host);
        const onward = forward({ host: "127.0.0.1", port, path: pathname + search, method, headers }, (reply) =>
            reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
        );
        request.pipe(onward.on("error", () => response.destroy()));
    }).on("connect", ({ url }, client) => {
        asked.push(url!);
        client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
        client.pipe(connect(Number(url!.split(":").at(-1)), "127.0.0.1").on("error", () => {})).pipe(client);
    });
    return { asked, address: `127.0.0.1:${await listen(context, server)}` };
}

/** Replaces this process's proxy variables until the test ends. */
export function setProxyVariables(context: Cleanup, variables: Record<string, string>) {
    for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    context.onTestFinished(() => void vi.unstubAllEnvs());
}
