// Real etcd under the reconciler, which logs in by password.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { providePasswords } from "../../dynamic-providers/identity/passwords";
import { PACKAGE_USER } from "../../etcd/client/login";
import { snapshotsIn } from "../support/clients/by-hand";
import { followAdvice } from "../support/advice";
import { restoreOf } from "../support/backups/snapshots";
import { Bed, is } from "../support/bed";
import { isServed } from "../support/checks/refusal";

const BY_PASSWORD = { login: "password", auth: true, settings: { "bcrypt-cost": 4 } } as const;

const logsIn = (bed: Bed, user: string, clientPassword: string) =>
    isServed(bed.urls("a")[0], { ...bed.credentials, user, clientPassword }, (etcd) => etcd.auth.userList());

function rotate(bed: Bed, value: string) {
    const old = bed.identity.passwords!;
    bed.identity.passwords = providePasswords(old, { root: value, client: value });
    return old;
}

describe.concurrent("a cluster with passwords", () => {
    test.for([
        ["3.5.16", "3.5.36"],
        ["3.6.17", "3.7.4"],
    ])(
        "grows, shrinks and goes from %s to %s, with its token lost before each kind of call",
        async ([from, to], context) => {
            const bed = await Bed.running(context, "a", { ...BY_PASSWORD, version: from });
            const backup = { directory: join(bed.folder, "backups"), keep: 5 };
            const lostBefore = new Set<string>();
            bed.before = async ({ method }) => {
                if (!/^[A-Z]/.test(method) || method === "Authenticate" || lostBefore.has(method)) return;
                lostBefore.add(method);
                // Setting a password ends its user's tokens, as their expiry does.
                const password = bed.identity.passwords!.own;
                await bed.ask("a", (etcd) => etcd.auth.userChangePassword({ name: PACKAGE_USER, password }));
            };
            await bed.put("kept");
            await bed.up("a b c", { backup });
            await bed.up("a b c", { backup, version: to });
            await bed.up("a b", { backup, version: to });
            bed.before = () => {};

            const calls = [
                "Status",
                "MemberAdd",
                "MemberPromote",
                "MemberRemove",
                "MoveLeader",
                "Snapshot",
                "HashKV",
                "Txn",
            ];
            expect([...lostBefore]).toEqual(expect.arrayContaining(calls));
            expect(await bed.versions("a b")).toEqual([to, to]);
            expect(
                snapshotsIn(backup.directory, "upgrade").length + snapshotsIn(backup.directory, "initial").length,
            ).toBeGreaterThan(0);
            await bed.expectHealthy("a b", ["kept"]);
            expect(await isServed(bed.urls("a")[0], {}, (etcd) => etcd.get("kept").string())).toBe(false);
        },
    );

    test.for(["UserChangePassword", "stop", "start"])(
        "is finished by one run, if a rotation is killed after %s",
        async (method, context) => {
            const bed = await Bed.running(context, "a b c", BY_PASSWORD);
            const [old, pids] = [rotate(bed, "1"), bed.pids()];
            await bed.upUntil("a b c", is(method));

            await bed.up("a b c");
            const { own, client } = bed.identity.passwords!;
            expect([await logsIn(bed, PACKAGE_USER, own), await logsIn(bed, "client", client)]).toEqual([true, true]);
            expect([await logsIn(bed, PACKAGE_USER, old.own), await logsIn(bed, "client", old.client)]).toEqual([
                false,
                false,
            ]);
            expect(bed.pids().filter((pid) => pids.includes(pid))).toEqual([]);

            // The state from before the rotation.
            bed.identity.passwords = old;
            await followAdvice("old-password", {
                meet: () => bed.up("a b c"),
                advice: /rotatePasswords: \{ root: "(.+)", client: "\1" \}/,
                follow: ([, value]) => (rotate(bed, value), bed.up("a b c")),
                expectHealthy: () => bed.expectHealthy("a b c"),
            });
            expect(await logsIn(bed, "client", old.client)).toBe(false);
        },
    );

    test("puts back either of its two users, through the other", async (context) => {
        const bed = await Bed.running(context, "a", BY_PASSWORD);
        const { own, client } = bed.identity.passwords!;
        const harms = [
            (auth) => auth.userDelete({ name: PACKAGE_USER }),
            (auth) => auth.userChangePassword({ name: PACKAGE_USER, password: "theirs" }),
            (auth) => auth.userRevokeRole({ name: PACKAGE_USER, role: "root" }),
            (auth) => auth.userChangePassword({ name: "client", password: "theirs" }),
            (auth) => auth.userDelete({ name: "client" }),
            (auth) => auth.authDisable(),
        ];
        for (const harm of harms) {
            await bed.ask("a", ({ auth }) => harm(auth));
            await bed.up("a");
            expect([await logsIn(bed, PACKAGE_USER, own), await logsIn(bed, "client", client)], String(harm)).toEqual([
                true,
                true,
            ]);
        }
    });

    test("is healed, and then recovered, though nobody can log in without a quorum", async (context) => {
        const bed = await Bed.running(context, "a b c", { ...BY_PASSWORD, tls: true, timeouts: { start: "10s" } });
        await bed.put("kept");
        await Promise.all([bed.kill("b"), bed.kill("c")]);
        await bed.up("a b c");
        await Promise.all([bed.wipe("b"), bed.wipe("c")]);
        await expect(bed.up("a b c")).rejects.toThrow(/no-quorum[^]*recover: "/);
        await bed.up("a b c", { recover: "1" });
        await bed.expectHealthy("a b c", ["kept"]);
    });

    test("is restored when nobody knows its passwords, and an old snapshot brings no old one back", async (context) => {
        const bed = await Bed.running(context, "a", BY_PASSWORD);
        await bed.put("kept");
        await bed.etcdctl("a", `etcdctl --user=client:${bed.identity.passwords!.client} snapshot save old.db`);
        const old = rotate(bed, "1");
        await bed.up("a");
        for (const name of [PACKAGE_USER, "client"])
            await bed.ask("a", ({ auth }) => auth.userChangePassword({ name, password: "theirs" }));
        await expect(bed.up("a", { timeouts: { start: "5s" } })).rejects.toThrow(/shut-out[^]*add `restore`/);

        await bed.up("a", restoreOf(join(bed.folder, "old.db")));
        await bed.expectHealthy("a", ["kept"]);
        expect([await logsIn(bed, PACKAGE_USER, old.own), await logsIn(bed, "client", old.client)]).toEqual([
            false,
            false,
        ]);
    });

    test("has a snapshot that restores into each mode", async (context) => {
        const source = await Bed.running(context, "a", BY_PASSWORD);
        const { own, client } = source.identity.passwords!;
        await source.put("kept");
        await source.ask("a", async ({ auth }) => {
            await auth.userAdd({ name: "app", password: "theirs" });
            await auth.userGrantRole({ user: "app", role: "root" });
        });
        await source.etcdctl("a", `etcdctl --user=client:${client} snapshot save old.db`);
        const { restore } = restoreOf(join(source.folder, "old.db"));

        for (const mode of [BY_PASSWORD, { ...BY_PASSWORD, tls: true }, { tls: true }]) {
            const bed = await Bed.running(context, "a b", { ...mode, restore });
            await bed.expectHealthy("a b", ["kept"]);
            const logins = [
                await logsIn(bed, "app", "theirs"),
                await logsIn(bed, PACKAGE_USER, own),
                await logsIn(bed, "client", client),
            ];
            expect(logins).toEqual([true, false, false]);
        }
        await (await Bed.running(context, "a", { auth: false, restore })).expectHealthy("a", ["kept"]);
    });
});
