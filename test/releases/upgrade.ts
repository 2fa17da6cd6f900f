// Upgrades a stack from an earlier release of this package, on any platform.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { createHash } from "node:crypto";
import { basename, join } from "node:path";
import { expect } from "vitest";
import { contentsOf, hex, servedCertificate, withClient } from "../support/clients/client";
import { builtAt, ROOT, UP, type Outputs, type Stack } from "../support/stack";

export const RELEASES = builtAt().map((folder) => ({ folder, commit: basename(folder).slice(0, 7) }));

/** What differs between platforms. */
export interface Site {
    stack: Stack;
    /** Writes the program, for a cluster of this size. */
    declare(size: number, args: string, after: string): void;
    /** One for each member and proxy. It changes when that one restarts. */
    lives(): Promise<unknown[]>;
    /** The text of the nodes' files, with their keys and certificates. */
    files(): Promise<string>;
    /** Its data is gone, and its node is still there. */
    wipe(member: Outputs["members"][number]): Promise<unknown>;
}

type Deployed = Outputs & {
    app?: { clientCert: string; clientKey: string };
    snapshot?: string;
    proxyUrls?: string[];
};

export const USERS = `
    const role = new etcd.Role("app", { cluster, permissions: [{ prefix: "/app/", access: "readwrite" }] });
    const user = new etcd.User("app", { cluster, roles: [role.name], password: "secret" });
    const { cert, key } = new etcd.ClientCertificate("app", { cluster, commonName: user.name });
    module.exports.app = { clientCert: cert, clientKey: key };`;

const PROXY = `module.exports.proxyUrls = new etcd.Proxy("front", { cluster, size: 1, resolverPrefix: "/proxies" }).clientUrls;`;

export const backupOf = (stack: Stack) => `backup: { directory: ${JSON.stringify(join(stack.folder, "backups"))} }`;

export async function up(stack: Stack, size: number): Promise<Deployed> {
    await stack.ok(...UP);
    const outputs = await stack.outputs();
    expect(outputs.members).toHaveLength(size);
    await stack.expectListed(outputs);
    return outputs;
}

export function put(stack: Stack, outputs: Outputs, key: string, url = outputs.clientUrls[0]) {
    return withClient(url, stack.login(outputs), (etcd) => etcd.put(key).value("v").exec());
}

export const contents = (stack: Stack, outputs: Outputs) => contentsOf(outputs.clientUrls, stack.login(outputs));

const digest = (text: string) => createHash("sha256").update(text).digest("hex");

/** All that an upgrade must leave as it is. Tickets and the rest of the state may change. */
async function lookAt({ stack, lives, files }: Site, outputs: Deployed) {
    const urls = [...outputs.clientUrls, ...(outputs.proxyUrls ?? [])];
    const served = await Promise.all(urls.map((url) => servedCertificate(url, stack.login(outputs))));
    const pems = (await files()).match(/-----BEGIN [A-Z ]+-----[\w\s+/=]+-----END /g) ?? [];
    const seen = {
        outputs,
        lives: await lives(),
        served: served.map(({ fingerprint256 }) => fingerprint256),
        stored: [...new Set(pems.map(digest))].sort(),
        keys: await contents(stack, outputs),
    };
    // If `lives` or `files` returned nothing, the comparison before and after the upgrade would always pass.
    expect(seen.lives).toHaveLength(urls.length);
    expect(new Set(pems.filter((pem) => pem.includes("PRIVATE KEY"))).size).toBeGreaterThanOrEqual(urls.length);
    return seen;
}

/** Runs the same program with the present package. */
export async function upgrade(site: Site, deployed: Deployed) {
    const { stack } = site;
    const resources = () => stack.resources().map(({ urn, id }) => `${urn} ${id}`);
    await put(stack, deployed, "since");
    const [before, made] = [await lookAt(site, deployed), resources()];

    stack.install(ROOT);
    // The command reads the state as the release has left it.
    const status = [join(ROOT, "dist/cli/main.js"), "status"];
    const { stdout } = await promisify(execFile)(process.execPath, status, { cwd: stack.folder, env: stack.env });
    expect(stdout).toContain("healthy");
    // With its preview, which is the first to meet the old state.
    await stack.ok("up", "--yes");
    await stack.ok("preview", "--expect-no-changes");
    const records = await withClient(deployed.clientUrls[0], stack.login(deployed), async (etcd) => {
        const { header } = await etcd.maintenance.status();
        return etcd
            .getAll()
            .prefix(`/pulumi-etcd-cluster/${hex(header.cluster_id)}/`)
            .strings();
    });
    const signed = Object.entries(records).filter(([, value]) => value.includes('"ed25519"'));
    expect(signed.map(([key]) => key.split("/")[3]).filter((kind) => kind !== "proxies")).toEqual([
        "epoch",
        ...deployed.members.map(() => "nodes"),
        "spec",
    ]);
    expect((await site.files()).match(/"format": 3/g)?.length).toBeGreaterThanOrEqual(deployed.members.length);
    expect(await lookAt(site, await stack.outputs())).toEqual(before);
    expect(
        made.filter((resource) => !resources().includes(resource)),
        "resources that were replaced or deleted",
    ).toEqual([]);
}

export async function grow(stack: Stack, old: Outputs, size: number) {
    const keys = await contents(stack, old);
    const grown = await up(stack, size);
    expect(grown.members).toEqual(expect.arrayContaining(old.members));
    // With the certificate that clients had.
    expect(await contents(stack, { ...old, clientUrls: grown.clientUrls })).toEqual(keys);
    return grown;
}

async function expectHeldToItsRole(stack: Stack, outputs: Deployed) {
    const app = { ...outputs, ...outputs.app };
    await put(stack, app, "/app/key");
    await expect(put(stack, app, "/other")).rejects.toThrow("permission denied");
    await withClient(outputs.clientUrls[0], stack.login(outputs), (etcd) =>
        etcd.auth.authenticate({ name: "app", password: "secret" }),
    );
}

/** A cluster with auth, users and backups, which the release has restored and then recovered. */
export async function upgradeAfterDisasters(site: Site, release: string) {
    const { stack } = site;
    const declare = (size: number, recover: string, from?: string, snapshots = 1) =>
        site.declare(
            size,
            `auth: true, ${backupOf(stack)}, recover: "${recover}", restore: ${JSON.stringify(from && { from })}`,
            `${USERS} module.exports.snapshot = new etcd.Snapshot("now", { cluster, triggers: [${snapshots}] }).location;`,
        );

    stack.install(release);
    // A `recover` is spent when it finds a quorum, and when it runs. The two are stored differently.
    declare(2, "idle");
    const first = await up(stack, 2);
    await put(stack, first, "lost");
    declare(2, "idle", first.snapshot);
    const restored = await up(stack, 2);
    // etcd notes on disk that an entry is committed only with the next one.
    for (let times = 0; times < 2; times++) await put(stack, restored, "saved");
    await site.wipe(restored.members[1]);
    declare(2, "ran", first.snapshot, 2);
    const recovered = await up(stack, 2);
    expect(new Set([first, restored, recovered].map(({ clusterId }) => clusterId)).size).toBe(3);

    await upgrade(site, recovered);
    await expectHeldToItsRole(stack, recovered);
    const listing = await promisify(execFile)(process.execPath, [join(ROOT, "dist/cli/main.js"), "snapshot", "list"], {
        cwd: stack.folder,
        env: { ...stack.env, NODE_OPTIONS: undefined },
    });
    for (const { snapshot } of [first, recovered]) expect(listing.stdout).toContain(snapshot);
    declare(3, "ran", first.snapshot, 2);
    const grown = await grow(stack, recovered, 3);
    expect(await contents(stack, grown)).toEqual(["saved", "since"]);

    // `recover` acts only without a quorum. So lose the quorum, and check that used values do not run again.
    await Promise.all(grown.members.slice(1).map(site.wipe));
    for (const spent of ["ran", "idle"]) {
        declare(3, spent, first.snapshot, 2);
        expect(await stack.fails(...UP)).toContain("no quorum");
    }

    declare(3, "ran", recovered.snapshot, 2);
    const last = await up(stack, 3);
    expect(await contents(stack, last)).toEqual(["saved"]);
    await expectHeldToItsRole(stack, { ...last, app: first.app });
    await stack.destroy();
}

/** It is a cluster of its own, since a Proxy rules out auth. */
export async function upgradeBehindProxy(site: Site, release: string) {
    const { stack } = site;
    stack.install(release);
    site.declare(1, backupOf(stack), PROXY);
    const first = await up(stack, 1);
    await upgrade(site, first);

    site.declare(2, backupOf(stack), PROXY);
    const grown = await grow(stack, first, 2);
    await put(stack, first, "through", first.proxyUrls![0]);
    expect(await contents(stack, grown)).toEqual(["since", "through"]);
    await stack.destroy();
}

/** The present package gets the state just as the release left it. */
export async function destroyWithNoUp(site: Site, release: string, more = "") {
    const { stack } = site;
    stack.install(release);
    site.declare(1, `auth: true, ${backupOf(stack)}`, USERS + more);
    await put(stack, await up(stack, 1), "key");
    stack.install(ROOT);
    await stack.destroy();
}
