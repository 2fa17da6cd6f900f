// What Membership tells the reviewer of a preview, and a refresh.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { membership } from "../../../dynamic-providers/cluster/membership";
import type { MembershipInputs, MembershipState } from "../../../dynamic-providers/cluster/membership-state";
import { Unfinished } from "../../../dynamic-providers/host/hooks";
import { Run } from "../../../dynamic-providers/host/run";
import { proxySet, type ProxySetState } from "../../../dynamic-providers/proxy/proxy-set";
import { Fleet } from "../../../reconciler/run/fleet";
import { parseArguments } from "../../../spec/arguments";
import { UNKNOWN } from "../../../spec/unknown";
import { EngineRun, HookedCluster } from "../../hooks/harness";
import { killEtcdUnder } from "../../support/system/processes";

const PROGRAM = { size: 3, options: { auth: true, authorities: ["new", "old"] } };
const cluster = HookedCluster.shared({ tls: true, ...PROGRAM });

type Edit = (inputs: MembershipInputs) => object;
const same: Edit = () => ({});
const options =
    (change: object): Edit =>
    (inputs) => ({ options: { ...inputs.options, ...change } });
const settings =
    (change: object): Edit =>
    () => ({ settings: change });
const data =
    (change: object): Edit =>
    (inputs) => ({ data: { ...inputs.data, ...change } });

/** The warnings of a preview, if the last run had the first edit and this one has the second. */
async function warningsOf(before: Edit, after: Edit) {
    const warnings: string[] = [];
    const run = new Run({ log: (kind, line) => kind === "warning" && warnings.push(line) });
    const { id, state } = cluster.membership;
    const inputs = cluster.membership.inputs as MembershipInputs;
    const olds: MembershipState = { ...state, ...before(inputs) };
    await membership.diff(id, olds, await membership.check!(olds, { ...inputs, ...after(inputs) }, run), run);
    return warnings;
}

describe("a preview warns", () => {
    const backup = { directory: join(process.env.TEST_FOLDER!, "unmade"), keep: 14 };
    const names =
        (serverNames: string[]): Edit =>
        (inputs) =>
            options({ leaves: { ...inputs.options.leaves, serverNames } })(inputs);

    test.for<[string, Edit, Edit]>([
        ["Security lowered: auth is turned off", same, options({ auth: false })],
        ['Security lowered: "enable-pprof"', same, settings({ "enable-pprof": true })],
        ['Security lowered: "tls-min-version"', settings({ "tls-min-version": "TLS1.3" }), same],
        [
            'Security lowered: "cipher-suites"',
            settings({ "cipher-suites": ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"] }),
            same,
        ],
        ['Clients cut off: the CA "old" is dropped', same, options({ authorities: ["new"] })],
        ['Clients cut off: the CA "old" begins to sign', same, options({ authorities: ["old", "new"] })],
        ["Clients cut off: the members' certificates no longer cover etcd.test", names(["etcd.test"]), same],
        ["Clients cut off: every member is replaced", same, () => ({ slots: [{ label: "main-0", node: UNKNOWN }] })],
        ['Data discarded: "unsafe-no-fsync"', same, settings({ "unsafe-no-fsync": true })],
        ["Backups changed: `backup` is removed", data({ backup }), same],
        ["Backups changed: with `backup: false`", data({ backup }), data({ isBackupDeclined: true })],
        [
            "Backups changed: this run changes `backup.directory`.",
            data({ backup }),
            data({ backup: { ...backup, directory: `${backup.directory}-too` } }),
        ],
        [
            "Backups changed: this run changes `backup.keep`. Snapshots beyond",
            data({ backup }),
            data({ backup: { ...backup, keep: 1 } }),
        ],
        ["Backups changed: `backup` is not known yet", data({ backup }), data({ backup: UNKNOWN })],
        ["`replace` names main-9, and no node has that name", same, () => ({ replace: ["main-0", "main-9"] })],
    ])("%s", async ([warning, before, after]) => {
        const warnings = await warningsOf(before, after);
        expect(warnings.map((line) => line.slice(0, warning.length))).toEqual([warning]);
    });

    test("Data discarded: a restore", async () => {
        const { pkiId, clusterId } = cluster.outputs;
        const store = { slug: "main", backup: { directory: join(cluster.folder, "backups"), keep: 1 } };
        const inputs = { cluster: cluster.route, pkiId, clusterId, data: store, triggers: [] };
        const from = (await new EngineRun().register("Snapshot", inputs)).state.location;
        expect(await warningsOf(same, data({ restore: parseArguments({ restore: { from } }).restore }))).toContain(
            `Data discarded: the restore of ${from} loses every write since that snapshot.`,
        );
    });

    test.for<[string, Edit, Edit]>([
        ["no change", data({ backup }), data({ backup })],
        ["a first `backup`", same, data({ backup })],
        ["a rolling restart", same, settings({ "log-level": "warn" })],
    ])("of nothing for %s", async ([, before, after]) => {
        expect(await warningsOf(before, after)).toEqual([]);
    });
});

test("a Proxy's `replace` gets a warning for a typo, and none for the proxy that is being replaced", async () => {
    const { run, lines } = new EngineRun();
    const olds = { nodes: [{ ...cluster.outputs.slots[0].node, name: "front-0" }] };
    const news = { nodes: [UNKNOWN], isAuthOff: true, replace: ["front-0", "front-9"] };
    await proxySet.check!(olds, news as unknown as ProxySetState, run);
    expect(lines).toEqual([expect.stringMatching(/^`replace` names front-9.*The nodes are front-0\./)]);
});

describe("a refresh reports drift, until an `up` has put it right", () => {
    async function refresh() {
        const { id, inputs, state } = cluster.membership;
        const { run } = new EngineRun();
        cluster.membership.state = await membership.read!(id, state, run);
        return (await membership.diff(id, cluster.membership.state, inputs as MembershipInputs, run)).changes;
    }

    function editConfiguration(folder: string, { hasDigest }: { hasDigest: boolean }) {
        const path = join(folder, "etcd.json");
        const config = JSON.parse(readFileSync(path, "utf8"));
        if (!hasDigest) delete config["pulumi-etcd-cluster"].digest;
        writeFileSync(path, JSON.stringify({ ...config, "max-txn-ops": 5 }));
    }

    const UNDONE = "the edits to its configuration file undone";
    test.for<[string, string, (folder: string) => unknown]>([
        ["a member that is down", "start main-2", killEtcdUnder],
        ["an edited configuration file", UNDONE, (folder) => editConfiguration(folder, { hasDigest: true })],
        ["one that an earlier release wrote", UNDONE, (folder) => editConfiguration(folder, { hasDigest: false })],
    ])("%s", async ([, step, damage]) => {
        const { folder } = cluster.nodes[2].state;
        expect(await refresh()).toBe(false);
        await damage(folder);
        expect([await refresh(), await refresh()]).toEqual([true, true]);
        expect((await cluster.up(PROGRAM)).lines.join("\n")).toContain(step);
        expect(cluster.membership.state.drift).toBeUndefined();
        expect(await refresh()).toBe(false);
        expect(readFileSync(join(folder, "etcd.json"), "utf8")).not.toContain("max-txn-ops");
    });
});

test("a create that fails keeps its error when the look at the cluster after it fails too", async (context) => {
    const directory = join(cluster.folder, "file");
    writeFileSync(directory, "");
    const inputs = cluster.membership.inputs as MembershipInputs;
    const add = vi.spyOn(Fleet.prototype, "add").mockImplementation(() => {
        throw new Error("the second error");
    });
    context.onTestFinished(() => add.mockRestore());
    const backup = { directory, keep: 1 };
    const error = await Promise.resolve(
        membership.create({ ...inputs, data: { slug: "main", backup } }, new EngineRun().run),
    ).catch((thrown) => thrown);
    expect(add).toHaveBeenCalled();
    expect(error.message).toContain("`backup` cannot be used");
    // A half-made Membership in the state would let a delete end the cluster.
    expect(error).not.toBeInstanceOf(Unfinished);
});
