// What a run opens, against an SSH server and an API server in this process.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect, type AddressInfo, type Server as Listener } from "node:net";
import { join } from "node:path";
import { Server } from "ssh2";
import { expect, test } from "vitest";
import { Connections } from "../../drivers/connections";
import { Refused } from "../../drivers/errors";
import { explain } from "../../dynamic-providers/words/cures";
import type { NodeSpec } from "../../spec/node-spec";
import { makeKey } from "../../tools/vms/machines";
import { processes, signalIfAlive } from "../support/system/processes";
import { scratchFolder, type Cleanup } from "../support/system/scratch";
import { until } from "../support/system/waiting";
import { BEGIN } from "../../drivers/ssh/connection/session";

const failureOf = (work: Promise<unknown>) =>
    work.then(
        () => expect.unreachable(),
        (error: Error) => error,
    );

const CLOSED = "its connections are closed";
const NAMES = { id: "a", name: "a", peerUrl: "http://127.0.0.1:2", clientUrl: "http://127.0.0.1:1" };
const MACHINE: NodeSpec = { ...NAMES, driver: "ssh", options: { dataDir: "/", ports: {} } };
const POD: NodeSpec = { ...NAMES, driver: "kubernetes", options: { namespace: "ours" } };

/** Counts the server's connections. */
async function listen(context: Cleanup, server: Listener) {
    const count = { opened: 0, open: 0 };
    server.on("connection", (connection) => {
        count.opened++;
        count.open++;
        connection.on("close", () => count.open--);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    context.onTestFinished(() => void server.close());
    return { count, port: (server.address() as AddressInfo).port };
}

function run(context: Cleanup, namespaceUid?: string) {
    const connections = new Connections({ namespaceUid });
    context.onTestFinished(() => connections.close());
    return connections;
}

/** Every command succeeds there, and it forwards to itself. */
async function machine(context: Cleanup, accepts = true) {
    const folder = scratchFolder(context);
    const { privateKey } = makeKey(folder, "key");
    const server = new Server({ hostKeys: [privateKey] }, (client) => {
        client.on("authentication", (attempt) => (accepts ? attempt.accept() : attempt.reject())).on("error", () => {});
        client.on("session", (accept) =>
            accept().on("exec", (start) => {
                const channel = start();
                channel.resume().on("end", () => (channel.write(`${BEGIN}\n`), channel.exit(0), channel.end()));
            }),
        );
        client.on("tcpip", (accept) => {
            const [channel, socket] = [accept(), connect(port, "127.0.0.1").on("error", () => {})];
            client.on("close", () => socket.destroy());
            channel.pipe(socket).pipe(channel);
        });
    });
    const { count, port } = await listen(context, server);
    return { folder, count, login: { address: "127.0.0.1", port, user: "ops", sudo: false, privateKey } };
}

async function apiServer(context: Cleanup, status = 200) {
    const server = createServer({ keepAliveTimeout: 600_000 }, (_request, response) => {
        response.writeHead(status).end(JSON.stringify({ kind: "Status", message: "no", metadata: { uid: "uid" } }));
    });
    const { count, port } = await listen(context, server);
    const kubeconfig = JSON.stringify({
        "current-context": "c",
        contexts: [{ name: "c", context: { cluster: "c", user: "c" } }],
        clusters: [{ name: "c", cluster: { server: `http://127.0.0.1:${port}` } }],
        users: [{ name: "c", user: { token: "token" } }],
    });
    const credentials = (namespaceUid = "uid") => ({
        a: { kubeconfig, home: { server: "", namespace: "ours", namespaceUid } },
    });
    return { count, credentials };
}

test.for(["directly", "through a bastion"])("a run logs in %s once, until it is closed", async (way, context) => {
    const { count, login } = await machine(context);
    const hops = way === "directly" ? 1 : 2;
    const credentials = { a: { ...login, bastion: hops > 1 ? login : undefined } };
    const [ours, other] = [run(context), run(context)];
    const drivers = await Promise.all([ours, ours, other].map((each) => each.loadDriver(MACHINE, credentials)));
    for (const driver of drivers) await driver.readLog();
    expect(count).toEqual({ opened: 2 * hops, open: 2 * hops });

    ours.close();
    await until("its connection has ended", () => count.open === hops);
    await expect(drivers[0].readLog()).rejects.toThrow(CLOSED);
    await drivers[2].readLog();
    expect(count.opened).toBe(2 * hops);
});

test.for(["itself", "its child"])(
    "closing ends a proxy command, even if %s outlives its input",
    async (who, context) => {
        const { folder, count, login } = await machine(context);
        const [program, pidFile] = [join(folder, "proxy.js"), join(folder, "pid")];
        writeFileSync(
            program,
            `require("fs").writeFileSync(process.argv[2], String(process.pid));
        process.on("uncaughtException", () => {});
        setTimeout(() => {}, 600_000);
        process.stdin.pipe(require("net").connect(${login.port}, "127.0.0.1"), { end: false }).pipe(process.stdout);`,
        );
        const connections = run(context);
        const parent = who === "itself" ? [] : ["sh", "-c", '"$@"; exit', "sh"];
        const proxyCommand = [...parent, process.execPath, program, pidFile];
        await (await connections.loadDriver(MACHINE, { a: { ...login, proxyCommand } })).readLog();
        const runs = () => processes().some(({ pid }) => pid === Number(readFileSync(pidFile, "utf8")));
        expect(runs()).toBe(true);
        const pid = Number(readFileSync(pidFile, "utf8"));
        context.onTestFailed(() => signalIfAlive(pid, "SIGKILL"));

        connections.close();
        await until("the command has ended", () => !runs() && count.open === 0);
    },
);

test("a run keeps one connection to an API server, until it is closed", async (context) => {
    const { count, credentials } = await apiServer(context);
    const connections = run(context);
    await connections.loadDriver(POD, credentials());
    const driver = await connections.loadDriver(POD, credentials());
    expect(count).toEqual({ opened: 1, open: 1 });

    connections.close();
    await until("its connection has ended", () => count.open === 0);
    await expect(driver.readTicket!()).rejects.toThrow(CLOSED);
});

test("another namespace of the same name is accepted only with the user's override", async (context) => {
    const { credentials } = await apiServer(context);
    await expect(run(context).loadDriver(POD, credentials("old"))).rejects.toThrow("set PULUMI_ETCD_NAMESPACE_UID=uid");
    await run(context, "uid").loadDriver(POD, credentials("old"));
});

test("a machine that rejects the key has refused, and only the front end speaks of Pulumi", async (context) => {
    const { login } = await machine(context, false);
    const driver = await run(context).loadDriver({ ...MACHINE, id: "i-1", driver: "ec2" }, { "i-1": login });
    // The second failure is the remembered first one.
    for (const error of [await failureOf(driver.inspect()), await failureOf(driver.inspect())]) {
        expect(error).toBeInstanceOf(Refused);
        expect(error.message).not.toContain("pulumi");
        expect(explain(error)).toBe(
            `ops@127.0.0.1 port ${login.port} refused the key. Pass a \`privateKey\` that it accepts, and run ` +
                "`pulumi up` to store it. If i-1 was terminated, `pulumi up --refresh` replaces it",
        );
    }
});

test("a machine with another host key has refused", async (context) => {
    const { folder, login } = await machine(context);
    const hostKey = makeKey(folder, "other").publicKey;
    const driver = await run(context).loadDriver(MACHINE, { a: { ...login, hostKey } });
    await expect(driver.inspect()).rejects.toBeInstanceOf(Refused);
});

test.for([
    [
        401,
        true,
        'Kubernetes refused the login of the context "c". Log in again. If the kubeconfig is stored with a token that has expired, `pulumi up` stores the present one',
    ],
    [403, true, "no"],
    [404, false, "the StatefulSet ours/a is gone, and `pulumi up --refresh` makes it again"],
    [500, false, "no"],
] as const)("an API server that answers %i has refused: %s", async ([status, isRefusal, words], context) => {
    const { credentials } = await apiServer(context, status);
    const loading = run(context, "none").loadDriver(POD, credentials());
    const error = await failureOf(loading.then((driver) => driver.start("3.6.17")));
    expect([error instanceof Refused, explain(error)]).toEqual([isRefusal, words]);
});
