import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { localNode } from "../../dynamic-providers/platforms/local-node";
import { member } from "../../dynamic-providers/cluster/member";
import { proxyNode } from "../../dynamic-providers/proxy/proxy-node";
import { Run } from "../../dynamic-providers/host/run";
import { scratchFolder, type Cleanup } from "../support/system/scratch";

const ports = { client: 1, peer: 2, metrics: 3 };
const ofMember = (token: string) => ({ "pulumi-etcd-cluster": { format: 1, token, peers: [] } });
const ofProxy = (token: string) => ({ format: 1, token });

const FORCED = { PULUMI_ETCD_FORCE_DELETE: "a" };

function recording(env = {}, lines: string[] = []) {
    return { run: new Run({ log: (_kind, line) => lines.push(line), env }), lines };
}

function nodeWith(context: Cleanup, ticketFor: (ownToken: string) => object) {
    const folder = join(scratchFolder(context), "node");
    const identity = { token: randomUUID(), signingKey: "key" };
    mkdirSync(join(folder, "data"), { recursive: true });
    writeFileSync(join(folder, "etcd.json"), JSON.stringify(ticketFor(identity.token)));
    const urls = { peerUrl: "http://127.0.0.1:2", clientUrl: "http://127.0.0.1:1" };
    const node = { id: folder, name: "a", ...urls, driver: "local", options: { folder, host: "127.0.0.1", ports } };
    return {
        state: { node, identity, version: "3.6.17", setUrn: "set" },
        hasData: () => existsSync(join(folder, "data")),
    };
}

type State = ReturnType<typeof nodeWith>["state"];

describe.for<[string, (token: string) => object, (state: State, run: Run) => unknown, object?]>([
    ["the forced delete of a member", ofMember, (state, run) => member.delete!("a", state, run), FORCED],
    [
        "the delete of a member that this run has seen leave",
        ofMember,
        (state, run) => (run.cluster(state.identity).erasable.add(state.node.id), member.delete!("a", state, run)),
    ],
    ["the delete of a proxy", ofProxy, (state, run) => proxyNode.delete!("a", state, run)],
])("%s", ([, own, remove, env]) => {
    test.for([ofMember, ofProxy])("leaves a node that holds another cluster's ticket: %#", async (theirs, context) => {
        const { state, hasData } = nodeWith(context, () => theirs("another"));
        const { run, lines } = recording(env);
        await remove(state, run);
        expect(hasData()).toBe(true);
        expect(lines).toEqual(["a was not erased, because another cluster now uses it."]);
    });

    test("erases its own", async (context) => {
        const { state, hasData } = nodeWith(context, own);
        await remove(state, recording(env).run);
        expect(hasData()).toBe(false);
    });
});

describe("a local node's folder", () => {
    async function created(context: Cleanup) {
        const { run, lines } = recording();
        const dataDir = scratchFolder(context);
        const { state } = await localNode.create({ name: "a", host: "127.0.0.1", dataDir }, run);
        return {
            state,
            dataDir,
            lines,
            remove: async (env = {}) => localNode.delete!("a", state, recording(env, lines).run),
        };
    }

    test("is not deleted while it holds data that was set aside", async (context) => {
        const { state, remove } = await created(context);
        mkdirSync(join(state.folder, "data.set-aside-1800000000000"), { recursive: true });
        await expect(remove()).rejects.toThrow("still holds a member's files");
    });

    test("is not taken for erased while its disk is not mounted", async (context) => {
        const { state, dataDir, lines, remove } = await created(context);
        // A plain folder is what a mount point becomes.
        state.mount = dataDir;
        await expect(remove()).rejects.toThrow(`nothing is mounted on ${dataDir}. Mount it`);
        await remove(FORCED);
        expect(lines).toEqual([expect.stringContaining(state.folder)]);
    });

    test("goes while its disk is mounted", async (context) => {
        const { state, remove } = await created(context);
        mkdirSync(state.folder);
        await remove();
        expect([typeof state.mount, existsSync(state.folder)]).toEqual(["string", false]);
    });
});
