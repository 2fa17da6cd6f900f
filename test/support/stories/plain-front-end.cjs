// The least front end that there can be. It runs in a process of its own, so that it can tell which modules it has loaded.
const { rmSync } = require("node:fs");
const { join } = require("node:path");
const { Connections } = require("../../../dist/drivers/connections.js");
const { reservePorts } = require("../../../dist/drivers/local/ports.js");
const { createAuthority } = require("../../../dist/etcd/pki/certificates.js");
const { reconcile } = require("../../../dist/reconciler/reconcile.js");
const { withVoter } = require("../../../dist/reconciler/survey.js");
const { BLANK_ARGUMENTS } = require("../../../dist/spec/spec.js");

async function nodeIn(folder, name) {
    const host = "127.0.0.1";
    const { ports } = await reservePorts(host, name);
    const urls = { peerUrl: `https://${host}:${ports.peer}`, clientUrl: `https://${host}:${ports.client}` };
    return { id: name, name, ...urls, driver: "local", options: { folder: join(folder, name), host, ports } };
}

async function main(folder) {
    const connections = new Connections();
    const identity = { token: "plain", signingKey: "plain", pki: { authorities: [await createAuthority("initial")] } };
    const nodes = await Promise.all(["a", "b", "c"].map((name) => nodeIn(folder, name)));
    const spec = { ...BLANK_ARGUMENTS, identity, nodes, owner: "plain", isBackupDeclined: true };
    let status = {};
    const run = async (intent, change) => {
        const result = await reconcile({ ...spec, ...change }, status, { intent, connections });
        // Through JSON, as any front end would keep it.
        status = JSON.parse(JSON.stringify(result.status));
        return { code: result.outcome.code, clusterId: status.clusterId, members: status.members };
    };
    const ask = (node, use) => withVoter({ identity, nodes: [node] }, { connections }, 30_000, use);

    const founded = await run("converge", { nodes: nodes.slice(0, 1) });
    await ask(nodes[0], (voter) => voter.put("key", "kept"));
    const grown = await run("converge");
    const refused = await run("converge", { version: "3.5.36" });

    const driver = await connections.loadDriver(nodes[1]);
    await driver.stop();
    rmSync(driver.layout.dataDir, { recursive: true });
    const healed = await run("converge");
    const [{ value }] = await ask(nodes[1], (voter) => voter.entriesUnder("key"));
    const ended = await run("destroy");
    await connections.close();

    const packages = Object.keys(require.cache).flatMap((file) => file.match(/(?<=node_modules\/)[^/]+/g) ?? []);
    console.log(JSON.stringify({ founded, grown, refused, healed, value, ended, packages: [...new Set(packages)] }));
}

void main(process.argv[2]);
