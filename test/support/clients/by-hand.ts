// What an operator or a client does beside the program.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Etcd3 } from "etcd3";
import { isServed } from "../checks/refusal";
import { until } from "../system/waiting";
import type { Cleanup } from "../system/scratch";
import type { Stack } from "../stack";
import { connect, contentsOf, withClient, type Credentials } from "./client";

export type Login = Credentials & { clientUrls: string[] };

export const ask = <Result>(login: Login, use: (etcd: Etcd3) => PromiseLike<Result>) =>
    withClient(login.clientUrls[0], login, use);

export const put = (login: Login, key: string) => ask(login, (etcd) => etcd.put(key).value("v").exec());

export const keys = (login: Login) => contentsOf(login.clientUrls, login);

export const isAccepted = (login: Login, key = "probe") =>
    isServed(login.clientUrls[0], login, (etcd) => etcd.put(key).value("v").exec());

export const logsIn = (login: Login, name: string, password: string) =>
    isServed(login.clientUrls[0], login, (etcd) => etcd.auth.authenticate({ name, password }));

/** In the stack's folder. */
export function etcdctl(stack: Stack, { clientUrls, caCert, clientCert, clientKey }: Login, ...args: string[]) {
    const tls = Object.entries(caCert ? { cacert: caCert, cert: clientCert!, key: clientKey! } : {});
    for (const [flag, pem] of tls) stack.write(`${flag}.pem`, pem);
    const flags = ["--endpoints", clientUrls[0], ...tls.map(([flag]) => `--${flag}=${flag}.pem`)];
    return promisify(execFile)("etcdctl", [...flags, ...args], { cwd: stack.folder });
}

export const save = (stack: Stack, login: Login, file: string) => etcdctl(stack, login, "snapshot", "save", file);

export async function turnPasswordAuthOn(stack: Stack, login: Login) {
    await etcdctl(stack, login, "user", "add", "root:secret");
    await etcdctl(stack, login, "auth", "enable");
}

/** All stacks of a test run share the folder of last snapshots, in which a cluster is known by its name. */
export const uniqueName = () => `c${randomUUID().slice(0, 8)}`;

/** Oldest first. */
export function snapshotsIn(folder: string, kind: string) {
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(`-${kind}.db`)) : [];
    return names.sort().map((name) => join(folder, name));
}

/** Exports `app`, a login whose role is held to `/app/`. */
export const APP = `
    const role = new etcd.Role("app", { cluster, permissions: [{ prefix: "/app/", access: "readwrite" }] });
    const user = new etcd.User("app", { cluster, roles: [role.name], password: "secret" });
    const { cert, key } = new etcd.ClientCertificate("app", { cluster, commonName: user.name });
    module.exports.app = { clientCert: cert, clientKey: key };`;

/** The login that the program exports under that name. */
export const loginOf = (outputs: Login, name: string): Login => ({ ...outputs, ...Reflect.get(outputs, name) });

/** One stream, which nothing opens again. */
export async function watch(context: Cleanup, login: Login, key: string) {
    const client = await connect(login.clientUrls[0], login, 600_000);
    context.onTestFinished(() => client.close());
    const stream = await client.watchClient.watch();
    const state = { isCreated: false, isClosed: false };
    stream.on("data", ({ created, canceled }) => (state.isCreated ||= created && !canceled));
    stream.on("error", () => (state.isClosed = true)).on("end", () => (state.isClosed = true));
    stream.write({ create_request: { key: Buffer.from(key) } });
    await until("the watch is open", () => state.isCreated);
    return state;
}
