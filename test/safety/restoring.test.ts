import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { HookedStack } from "../support/hooked-stack";
import { signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";
import { Stack, UP } from "../support/stack";
import { ask, etcdctl, keys, put, save, snapshotsIn, turnPasswordAuthOn, uniqueName } from "../support/clients/by-hand";

const restoring = (stack: Stack, restore: object, more = "", name = "main") =>
    stack.declare(`size: 1, restore: ${JSON.stringify(restore)}, ${more}`, { name });

describe.concurrent("a `restore`", () => {
    test("does not run again under another name, nor when its file changes", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1").up();
        await save(stack, first, "snap.db");
        await restoring(stack, { from: "snap.db" }).ok(...UP);
        await put(first, "since");

        await restoring(stack, { from: "./snap.db" }).ok(...UP);
        expect(await keys(first)).toEqual(["since"]);
        writeFileSync(join(stack.folder, "copy.gz"), gzipSync(readFileSync(join(stack.folder, "snap.db"))));
        expect(await restoring(stack, { from: "copy.gz" }).ok(...UP)).toContain("has been restored already");

        await save(stack, first, "copy.gz");
        await put(first, "later");
        await stack.ok(...UP);
        expect(await keys(first)).toEqual(["later", "since"]);

        await restoring(stack, { from: "snap.db", id: "again" }).ok(...UP);
        expect(await keys(first)).toEqual([]);
    });

    test("runs if it is new in the program and its file is, though the name is an old one", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1").up();
        await save(stack, first, "latest.db");
        await restoring(stack, { from: "latest.db" }).ok(...UP);
        await stack.declare("size: 1").ok(...UP);

        await put(first, "saved");
        await save(stack, first, "latest.db");
        await put(first, "a mistake");
        await restoring(stack, { from: "latest.db" }).ok(...UP);
        expect(await keys(first)).toEqual(["saved"]);
    });

    test("that was left in through a destroy does not fill the next cluster with old data", async (context) => {
        const stack = await Stack.create(context);
        const backup = 'backup: { directory: "backups" }';
        const [from, name] = ["january.db", uniqueName()];
        const first = await stack.declare(`size: 1, ${backup}`, { name }).up();
        await put(first, "january");
        await save(stack, first, from);
        await restoring(stack, { from }, backup, name).ok(...UP);
        await put(first, "june");
        await stack.destroy();

        const [last] = snapshotsIn(join(stack.folder, "backups"), "destroy");
        // As a fresh checkout has it.
        utimesSync(join(stack.folder, from), new Date(), new Date());
        const error = await stack.fails("up", "--yes");
        for (const word of [from, last, "`restore.id`"]) expect(error).toContain(word);
        expect(stack.pids()).toEqual([]);
        expect(await keys(await restoring(stack, { from, id: "meant" }, backup, name).up())).toEqual(["january"]);
    });

    test("of another stack's snapshot over a serving cluster must be meant", async (context) => {
        const [stack, other] = await Promise.all([Stack.create(context), Stack.create(context)]);
        const folder = join(stack.folder, "shared");
        const backup = `backup: ${JSON.stringify({ directory: folder })}`;
        other.env.PULUMI_STACK = "staging";
        await other.ok("stack", "init", "staging");
        const [ours, theirs] = await Promise.all([stack, other].map((one) => one.declare(`size: 1, ${backup}`).up()));
        await Promise.all([put(ours, "ours"), put(theirs, "theirs"), save(other, theirs, join(folder, "plain.db"))]);
        await other.ok("destroy", "--yes", "--skip-preview");

        const [from] = snapshotsIn(folder, "destroy");
        expect(await restoring(stack, { from }).fails("preview")).toContain(
            'is a snapshot of another cluster, "main" of the stack test.staging',
        );
        expect(await restoring(stack, { from: "shared/plain.db" }).fails(...UP)).toMatch(
            /has none of this cluster's members.*`restore.fromAnotherCluster: true`/,
        );
        expect(await keys(ours)).toEqual(["ours"]);
        await restoring(stack, { from, fromAnotherCluster: true }).ok(...UP);
        expect(await keys(ours)).toEqual(["theirs"]);
    });

    test("sets aside a database that has lost its write-ahead log, which the error before it names", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1").up();
        await save(stack, first, "old.db");
        await put(first, "marker-newest");
        const node = stack.folderOf(first.members[0]);
        const database = join(node, "data/member/snap/db");
        await until("etcd has written it", () => readFileSync(database, "latin1").includes("marker-newest"));
        await stack.kill(first.members[0]);
        rmSync(join(node, "data/member/wal"), { recursive: true });

        const error = await stack.fails(...UP);
        await restoring(stack, { from: "old.db" }).ok(...UP);
        const kept = readdirSync(node).filter((name) => name.startsWith("data.set-aside-"));
        expect(kept).toHaveLength(1);
        expect(readFileSync(join(node, kept[0], "member/snap/db"), "latin1")).toContain("marker-newest");
        expect(error).toContain(`${database} is still there`);
    });

    test("that would lock the package out is refused before any member stops", async (context) => {
        const stack = await Stack.create(context);
        const first = await stack.declare("size: 1, tls: false").up();
        await turnPasswordAuthOn(stack, first);
        const asRoot = ["--user", "root:secret"];
        await etcdctl(stack, first, ...asRoot, "snapshot", "save", "auth.db");
        await etcdctl(stack, first, ...asRoot, "auth", "disable");
        // A preview does not look into a gzipped file.
        writeFileSync(join(stack.folder, "auth.gz"), gzipSync(readFileSync(join(stack.folder, "auth.db"))));
        const pids = stack.pids();

        for (const from of ["auth.db", "auth.gz"]) {
            const error = await restoring(stack, { from }, 'tls: false, timeouts: { start: "10s" }').fails(...UP);
            expect(stack.pids()).toEqual(pids);
            expect(error).toContain("has auth on, and with `tls: false`");
        }
        await restoring(stack, { from: "auth.gz" }, "tls: false, auth: false").ok(...UP);
        expect((await ask(first, (etcd) => etcd.auth.userList())).users).toEqual(["root"]);
    });

    test("of a gzipped file is refused from its first bytes, or at the quota", async (context) => {
        const stack = await Stack.create(context);
        const settings = `settings: { "quota-backend-bytes": ${2 ** 24} }`;
        await save(stack, await stack.declare(`size: 1, ${settings}`).up(), "snap.db");
        const zeros = gzipSync(Buffer.alloc(2 ** 26));
        writeFileSync(join(stack.folder, "zeros.gz"), zeros);
        const head = gzipSync(readFileSync(join(stack.folder, "snap.db")));
        writeFileSync(join(stack.folder, "padded.gz"), Buffer.concat([head, zeros]));

        expect(await restoring(stack, { from: "zeros.gz" }, settings).fails("preview")).toContain(
            "is not an etcd snapshot",
        );
        expect(await restoring(stack, { from: "padded.gz" }, settings).fails("preview")).toContain(
            `takes more than the ${2 ** 24} bytes`,
        );
    });

    test("that is killed leaves no database on the machine that ran it", async (context) => {
        const stack = await HookedStack.create(context);
        stack.defaults = "";
        const cache = (stack.env.PULUMI_ETCD_CACHE = join(stack.folder, "cache"));
        await save(stack, await stack.declare("size: 1").up(), "snap.db");
        const workFolders = () => readdirSync(cache).filter((name) => name.startsWith(".work-"));

        let seen: string[] = [];
        stack.before = ({ method }) => {
            if (method !== "stop") return undefined;
            seen = workFolders();
            return signalIfAlive(stack.providerPid, "SIGKILL");
        };
        await restoring(stack, { from: "snap.db" }).fails(...UP);
        expect(seen).toHaveLength(1);
        await until("the folder is gone", () => !existsSync(join(cache, seen[0])), 20_000);
    });
});

describe.concurrent("a backup folder", () => {
    test("gets a first snapshot from the `up` that sets it", async (context) => {
        const stack = await Stack.create(context);
        await put(await stack.declare("size: 1").up(), "marker-key");
        await stack.declare('size: 1, backup: { directory: "backups" }').ok(...UP);
        await stack.ok(...UP, "--expect-no-changes");
        const saved = snapshotsIn(join(stack.folder, "backups"), "initial");
        expect(saved.map((file) => readFileSync(file, "latin1").includes("marker-key"))).toEqual([true]);
    });

    test("gets a new snapshot when a Snapshot is pointed at another cluster", async (context) => {
        const stack = await Stack.create(context);
        const args = 'size: 1, backup: { directory: "backups" }';
        const locationOf = async (of: string) => {
            const after = `const other = new etcd.Cluster("other", { platform: ${stack.local("other")}, ${args} });
                module.exports.location = new etcd.Snapshot("now", { cluster: ${of} }).location;`;
            await stack.declare(args, { after }).ok(...UP);
            return Reflect.get(await stack.outputs(), "location");
        };
        expect(await locationOf("cluster")).toContain("/backups/main-");
        expect(await locationOf("other")).toContain("/backups/other-");
    });

    test("counts the snapshots from before a rename by alias towards `keep`", async (context) => {
        const stack = await Stack.create(context);
        const backup = 'backup: { directory: "backups", keep: 1 }';
        const first = await stack.declare(`size: 1, ${backup}`).up();
        await save(stack, first, "snap.db");
        await restoring(stack, { from: "snap.db" }, backup).ok(...UP);
        const renamed = { name: "renamed", opts: 'aliases: [{ name: "main" }]' };
        await stack.declare(`size: 1, ${backup}, restore: { from: "snap.db", id: "2" }`, renamed).ok(...UP);
        expect(snapshotsIn(join(stack.folder, "backups"), "restore")).toEqual([expect.stringContaining("/renamed-")]);
    });
});
