import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, type TestContext } from "vitest";
import { followAdvice } from "../support/advice";
import { withClient } from "../support/clients/client";
import { Command } from "../support/command";
import { proxyPidsUnder } from "../support/system/processes";
import { DESTROY, Stack, UP } from "../support/stack";
import { expectShutOut, mark, reclaiming } from "../support/stories/reclaim";

const USERS = `
    const role = new etcd.Role("app", { cluster, permissions: [{ prefix: "/app/", access: "readwrite" }] });
    const user = new etcd.User("app", { cluster, roles: [role.name], password: "secret" });
    module.exports.appCert = new etcd.ClientCertificate("app", { cluster, commonName: user.name }).cert;`;

async function cluster(context: TestContext, args = "", after = "") {
    const stack = await Stack.create(context);
    const command = new Command(context, stack);
    const old = await stack.declare(args, { after }).up();
    return { stack, command, old, expectSame: await mark(stack, old), kit: await command.saveKit() };
}

const failing = (stack: Stack) => async () => Promise.reject(new Error(await stack.fails(...UP)));

describe.concurrent("reclaim", () => {
    test("changes nothing but the owner, and the old stack can then only forget the cluster", async (context) => {
        const program = 'auth: true, version: "3.5.36", settings: { "snapshot-count": 5000 }';
        const { stack, command, old, expectSame, kit } = await cluster(context, program, USERS);
        const [pids, witness] = [stack.pids(), stack.witness(old)];
        const authRevision = () =>
            withClient(old.clientUrls[0], old, async (etcd) => (await etcd.auth.authStatus()).authRevision);
        const before = await authRevision();

        await stack.add("second");
        const present = () =>
            stack.declare(`${program.replace('version: "3.5.36",', "")}, ${reclaiming(kit)}`, { after: USERS });
        const preview = await present().ok("preview", "--save-plan", "plan.json");
        expect(preview).toContain(`Reclaiming the cluster ${old.clusterId} from the stack test.test`);
        expect(preview).not.toContain("The steps");
        await stack.ok(...UP, "--plan", "plan.json");
        expect(await expectSame()).toEqual(old);
        expect([stack.pids(), await authRevision()]).toEqual([pids, before]);

        await followAdvice("reclaimed", {
            meet: () => command.run("--kit", kit, "restart", "--yes"),
            advice: /The stack test\.second has reclaimed[^]*save a new kit there/,
            follow: async () => command.ok("--kit", await command.saveKit("new.kit"), "maintenance", "end", "main-0"),
            expectHealthy: async () => expect(await command.ok("--kit", kit, "status")).toContain("has reclaimed"),
        });
        expect(await command.ok("--stack", "test", "kit", "--out", "stale.kit")).toContain("has reclaimed");
        stack.select("test").declare(program);
        const targets = ["User::app", "Role::app", "Certificate::app", "Revocations::*"].flatMap((urn) => [
            "--target",
            `**:${urn}`,
        ]);
        expect(await stack.fails(...UP, ...targets)).toContain("reclaimed");
        stack.select("second");
        stack.env.PULUMI_ETCD_FORCE_DELETE = old.members[0].name;
        expect(await expectShutOut(stack, () => stack.declare(`${program}, size: 5`))).toContain("only forgets it");
        stack.env.PULUMI_ETCD_FORCE_DELETE = undefined;
        expect(stack.select("test").resources()).toEqual([]);
        expect([stack.pids(), await authRevision()]).toEqual([pids, before]);

        // It is an ordinary stack from here on, with `reclaim` left in or taken out.
        stack
            .select("second")
            .declare(`${program}, replace: ["${old.members[0].name}"], ${reclaiming(kit)}`, { after: USERS });
        const replaced = await stack.up();
        expect(replaced.members.map(({ name }, slot) => name === old.members[slot].name)).toEqual([false, true, true]);
        expect(await stack.declare(program, { after: USERS }).up()).toEqual(replaced);
        await stack.ok("preview", "--refresh", "--expect-no-changes");
        const { appCert } = (await stack.outputs()) as never;
        await stack.ok(...UP, "--replace", stack.urn("Certificate", "app"));
        expect((await stack.outputs())["appCert"]).not.toBe(appCert);
        await witness.verify(replaced.clientUrls);
        await stack.destroy();
    });

    test("takes an older kit, and runs no restore again", async (context) => {
        const { stack, command, old, kit } = await cluster(context, "size: 2");
        await command.ok("snapshot", "save", "early.db");
        const program = `size: 3, restore: { from: ${JSON.stringify(join(stack.folder, "early.db"))} }`;
        await stack.declare(program).up();
        const proxy = 'module.exports.proxy = new etcd.Proxy("front", { cluster, size: 1 }).clientUrls;';
        const latest = await stack
            .declare(`${program}, replace: ["${old.members[0].name}"]`, { after: proxy })
            .ok(...UP)
            .then(() => stack.outputs());
        expect(latest.clusterId).not.toBe(old.clusterId);
        expect((await command.json("--kit", kit, "status")).members.map(({ name }) => name).sort()).toEqual(
            latest.members.map(({ name }) => name),
        );
        const running = () => [stack.pids(), proxyPidsUnder(stack.folder)];
        const before = running();

        await stack.add("second");
        await stack.declare(`${program}, ${reclaiming(kit)}`, { after: proxy }).ok("up", "--yes");
        expect(await stack.outputs()).toEqual(latest);
        await expectShutOut(stack, () => stack.declare(program, { after: proxy }));
        expect(running()).toEqual(before);
        await stack.destroy();
        expect(running()).toEqual([[], []]);
    });

    test("takes a cluster that has lost its quorum too, and a later stack takes it in turn", async (context) => {
        const { stack, old, kit } = await cluster(context);
        await withClient(old.clientUrls[0], old, (etcd) => etcd.put("/later").value("v").exec());
        for (const member of old.members.slice(1)) {
            await stack.kill(member);
            renameSync(join(stack.folderOf(member), "data"), join(stack.folder, member.name));
        }
        await stack.add("second");
        expect(await stack.declare(reclaiming(kit)).fails(...UP)).toContain("[no-quorum]");
        await expectShutOut(stack, () => stack.declare('recover: "old"'));
        const recovered = await stack.declare(`recover: "now", ${reclaiming(kit)}`).up();
        expect(await withClient(recovered.clientUrls[1], old, (etcd) => etcd.get("kept").string())).toBe("v");

        await stack.add("third");
        expect(await stack.ok("preview")).toContain("from the stack test.second");
        expect((await stack.up()).members).toEqual(recovered.members);
        await expectShutOut(stack, () => {}, "second");
        await stack.destroy();
    });

    test("restores a cluster that is gone only on the user's word, and with the CAs that the kit has", async (context) => {
        const { stack, command, old, kit } = await cluster(context, "size: 1");
        await command.ok("snapshot", "save", "last.db");
        const rotating = 'size: 1, certificates: { authorities: ["initial", "next"] }';
        await stack.declare(rotating).up();
        await stack.add("second");
        expect(await stack.declare(`${rotating}, ${reclaiming(kit)}`).fails("preview")).toContain("The kit lacks a CA");

        await stack.select("test").ok(...DESTROY);
        const program = `size: 1, restore: { from: "last.db", id: "again" }, ${reclaiming(kit)}`;
        const [line] = /replace: \[.*\],/.exec(
            await stack
                .select("second")
                .declare(program)
                .fails(...UP),
        )!;
        const restored = await stack.declare(`${line} ${program}`).up();
        expect(await withClient(restored.clientUrls[0], old, (etcd) => etcd.get("kept").string())).toBe("v");
        await stack.destroy();
    });

    test("changes nothing with a damaged kit, another cluster's, or another program", async (context) => {
        const { stack, command, old, expectSame, kit } = await cluster(context, "size: 1, auth: true", USERS);
        await stack.add("other");
        stack.platform = stack.local("other");
        await stack.declare("size: 1, auth: true", { after: USERS }).ok(...UP);
        const otherKit = await command.saveKit("other.kit");
        await followAdvice("reclaim-other-cluster", {
            meet: failing(stack.declare(`size: 1, auth: true, ${reclaiming(kit)}`, { after: USERS })),
            advice: /Take `reclaim` out/,
            follow: () => stack.declare("size: 1, auth: true", { after: USERS }).ok(...UP),
            expectHealthy: () => command.ok("status"),
        });

        await stack.add("second");
        stack.platform = stack.local("first");
        const tickets = () => stack.nodeFolders().map((folder) => readFileSync(join(folder, "etcd.json"), "utf8"));
        const before = tickets();
        const refusal = (args: string, options = { after: USERS }, run = ["preview"]) =>
            stack.declare(args, options).fails(...run);
        const damaged = join(stack.folder, "damaged.kit");
        writeFileSync(damaged, readFileSync(kit, "utf8").replace(old.clusterId, "0"));
        expect(await refusal(reclaiming(damaged))).toContain("`reclaim` is damaged");
        expect(await refusal(`size: 1, auth: true, ${reclaiming(otherKit)}`)).toMatch(
            /reclaim-mismatch[^]*The dataDir of main-0 is/,
        );
        expect(await refusal(reclaiming(kit), { name: "renamed" } as never)).toContain('a Cluster called "main"');
        // With no preview, it fails only after it has stored the wrong kit's CAs.
        await refusal(`size: 1, auth: true, ${reclaiming(otherKit)}`, { after: USERS }, UP);
        await stack.ok(...DESTROY);
        expect(tickets()).toEqual(before);

        stack.select("other").platform = stack.local("other");
        await stack.ok(...DESTROY);
        stack.select("second").platform = stack.local("first");
        await followAdvice("reclaim-not-found", {
            meet: failing(stack.declare(`size: 1, auth: true, ${reclaiming(otherKit)}`)),
            advice: /pass a newer kit/,
            follow: () => stack.declare(`size: 1, auth: true, ${reclaiming(kit)}`, { after: USERS }).ok("preview"),
            expectHealthy: () => stack.expectListed(old),
        });
        await followAdvice("reclaim-mismatch", {
            meet: failing(stack.declare(`settings: { "snapshot-count": 1 }, auth: true, ${reclaiming(kit)}`)),
            advice: /`size: 1`[^]*`settings: {}`[^]*has the user "app"[^]*write the program as it last ran/,
            follow: () => stack.declare(`size: 1, auth: true, ${reclaiming(kit)}`, { after: USERS }).up(),
            expectHealthy: expectSame,
        });
        await stack.destroy();
    });
});
