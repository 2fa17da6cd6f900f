// Where kubectl gets through, the package's own client must too. The servers are the test's own, on loopback.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { Refused } from "../../drivers/errors";
import { Api } from "../../drivers/kubernetes/client/api";
import { connect, connectAsGiven } from "../../drivers/kubernetes/client/connect";
import { awaitAssigned } from "../../drivers/kubernetes/client/openshift";
import { portForward } from "../../drivers/kubernetes/client/port-forward";
import { Pool } from "../../drivers/pool";
import { setProxyVariables, startProxy } from "../support/clients/network";
import { openSslCa } from "../support/openssl";
import { scratchFolder, type Cleanup } from "../support/system/scratch";
import { listen } from "../support/clients/listen";

afterEach(() => void vi.unstubAllEnvs());

const kubeconfigOf = (cluster: object, user: object = { token: "token" }, name = "c") =>
    JSON.stringify({
        "current-context": name,
        contexts: [{ name, context: { cluster: name, user: name } }],
        clusters: [{ name, cluster }],
        users: [{ name, user }],
    });

function poolOf(context: Cleanup, prompt?: (line: string) => void) {
    const pool = new Pool({}, prompt);
    context.onTestFinished(() => pool.close());
    return pool;
}

async function serve(context: Cleanup, answer: RequestListener) {
    return { server: `http://127.0.0.1:${await listen(context, createServer(answer))}` };
}

/** A credential plugin, whose `code` ends by calling `grant` with a token that is valid for years. */
function plugin(code: string) {
    const grant = `const grant = (token) => console.log(JSON.stringify({ status: { token, expirationTimestamp: "2999-01-01T00:00:00Z" } }));`;
    return { exec: { command: process.execPath, args: ["-e", `const fs = require("fs"); ${grant} ${code}`] } };
}

test("a call that is throttled is made again, as often as kubectl would", async (context) => {
    let [refusals, calls] = [3, 0];
    const cluster = await serve(context, (_request, response) => {
        if (calls++ >= refusals) return void response.end('{ "made": true }');
        response
            .writeHead(calls % 2 ? 429 : 503, { "retry-after": "0" })
            .end('{ "kind": "Status", "message": "busy" }');
    });
    const api = new Api({ kubeconfig: kubeconfigOf(cluster) }, poolOf(context));
    expect(await api.create("/things", {})).toEqual({ made: true });

    [refusals, calls] = [Infinity, 0];
    await expect(api.get("/things")).rejects.toThrow("busy");
    expect(calls).toBe(11);
});

test("a token that is refused before it expires is replaced once, for all calls under way", async (context) => {
    const counter = JSON.stringify(join(scratchFolder(context), "logins"));
    const user = plugin(`fs.appendFileSync(${counter}, "x"); grant(fs.readFileSync(${counter}, "utf8"));`);
    let valid = "xx";
    const cluster = await serve(context, ({ headers }, response) => {
        response.writeHead(headers.authorization === `Bearer ${valid}` ? 200 : 401).end("{}");
    });
    const api = new Api({ kubeconfig: kubeconfigOf(cluster, user) }, poolOf(context));
    expect(await Promise.all([api.get("/a"), api.get("/b"), api.get("/c")])).toEqual([{}, {}, {}]);

    valid = "none";
    await expect(api.get("/a")).rejects.toBeInstanceOf(Refused);
    expect(readFileSync(JSON.parse(counter), "utf8")).toBe("xxx");
});

test("a plugin's prompt is shown while the plugin waits", async (context) => {
    const signedIn = join(scratchFolder(context), "signed-in");
    const user = plugin(`console.error("Enter the code ABCD");
        setInterval(() => fs.existsSync(${JSON.stringify(signedIn)}) && (grant("t"), process.exit()), 20);`);
    const shown: string[] = [];
    const pool = poolOf(context, (line) => (shown.push(line), writeFileSync(signedIn, "")));
    const cluster = await serve(context, (_request, response) => response.end("{}"));
    await new Api({ kubeconfig: kubeconfigOf(cluster, user) }, pool).get("/version");
    expect(shown).toEqual([`${process.execPath}: Enter the code ABCD`]);
});

test("an intermediate CA is trusted by itself, and HTTPS_PROXY is followed", async (context) => {
    const folder = scratchFolder(context);
    openSslCa(folder, "root");
    const [middle, sibling] = ["middle", "sibling"].map((name) => openSslCa(folder, name, { issuer: "root" }));
    const extensions = ["subjectAltName=DNS:api.test,IP:127.0.0.1"];
    const leaf = openSslCa(folder, "leaf", { issuer: "middle", isCa: false, extensions });
    const port = await listen(
        context,
        createSecureServer(leaf, (_request, response) => response.end("{}")),
    );
    const proxy = await startProxy(context);
    setProxyVariables(context, { HTTPS_PROXY: proxy.address });
    const get = (host: string, { cert }: { cert: string }) => {
        const cluster = { server: `https://${host}:${port}`, "certificate-authority-data": btoa(cert) };
        return new Api({ kubeconfig: kubeconfigOf(cluster) }, poolOf(context)).get("/version");
    };

    expect(await get("127.0.0.1", middle)).toEqual({});
    expect(proxy.asked).toEqual([]);
    expect(await get("api.test", middle)).toEqual({});
    expect(proxy.asked).toEqual([`api.test:${port}`]);
    await expect(get("api.test", sibling)).rejects.toThrow(/by the proxy http:\/\/127.*issuer certificate/);
});

test("a port-forward that is refused keeps its cause", async (context) => {
    const cluster = await serve(context, (_request, response) => response.writeHead(403).end());
    const api = new Api({ kubeconfig: kubeconfigOf(cluster) }, poolOf(context));
    const tunnel = portForward(api, { namespace: "ours", pod: "a-0", port: 2379 });
    context.onTestFinished(() => tunnel.close());
    await once(dial(Number((await tunnel.address).split(":")[1]), "127.0.0.1").resume(), "close");
    expect(tunnel.failure).toBeInstanceOf(Refused);
    expect(String(tunnel.failure)).toContain(
        `the pod a-0 through the Kubernetes API server at ${cluster.server} failed: it answered HTTP 403`,
    );
});

test.for(["has moved", "has expired"])(
    "if the stored login %s, the present one is used, but only for the same namespace",
    async (fate, context) => {
        let uid = "ours";
        const cluster = await serve(context, ({ headers }, response) => {
            response.writeHead(headers.authorization === "Bearer new" ? 200 : 401);
            response.end(JSON.stringify({ metadata: { uid } }));
        });
        const [present, gone] = ["present", "gone"].map((name) => join(scratchFolder(context), name));
        writeFileSync(present, kubeconfigOf(cluster, { token: "new" }, "renamed"));
        vi.stubEnv("KUBECONFIG", present);
        const stored = {
            kubeconfig: fate === "has moved" ? gone : kubeconfigOf(cluster, { token: "old" }),
            context: "c",
            home: { ...cluster, namespace: "etcd", namespaceUid: "ours" },
        };
        const failure = fate === "has moved" ? "names no file" : "refused the login";

        expect((await connect(stored, poolOf(context))).selection.context).toBe("renamed");
        await expect(connectAsGiven(stored, poolOf(context))).rejects.toThrow(failure);
        uid = "theirs";
        await expect(connect(stored, poolOf(context))).rejects.toThrow(failure);
    },
);

test("OpenShift's ids are awaited on a namespace that is new, and nothing is awaited elsewhere", async (context) => {
    let [group, reads] = ["security.openshift.io", 0];
    const annotations = { "openshift.io/sa.scc.uid-range": "1000680000/10000" };
    const cluster = await serve(context, ({ url }, response) => {
        const answer =
            url === "/apis" ? { groups: [{ name: group }] } : { metadata: reads++ < 2 ? {} : { annotations } };
        response.end(JSON.stringify(answer));
    });
    const api = new Api({ kubeconfig: kubeconfigOf(cluster) }, poolOf(context));
    expect(await awaitAssigned(api, "new")).toMatchObject({ runAsUser: 1000680000, fsGroup: 1000680000 });
    [group, reads] = ["apps", 0];
    expect(await awaitAssigned(api, "new")).toEqual({});
});
