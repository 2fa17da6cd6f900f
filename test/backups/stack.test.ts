import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startS3 } from "../support/backups/s3";
import { expectNoSecrets } from "../support/checks/secrets";
import { withClient } from "../support/clients/client";
import { Command } from "../support/command";
import { codeUnder, edited } from "../support/docs";
import { until } from "../support/system/waiting";
import { Stack, UP, type Outputs } from "../support/stack";
import { withKeeper } from "../support/stories/keeper";
import { ageKey, revisionOf, savedMoment } from "../support/backups/keeper";
import { shell } from "./bed";

const MANUALS_TIME = "2027-01-14T09:30:00Z";

const teamA = (outputs: Outputs) =>
    withClient(outputs.clientUrls[0], outputs, (etcd) => etcd.getAll().prefix("/team-a/").strings());

describe.concurrent("with a Keeper", () => {
    test("one team's deleted prefix comes back while another team writes, as the manual says", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        const outputs = await stack.declare('backup: { directory: "backups", continuous: true }', withKeeper()).up();
        const ask = <Result>(use: Parameters<typeof withClient<Result>>[2]) =>
            withClient(outputs.clientUrls[0], outputs, use);
        const witness = stack.witness(outputs);
        const lease = await ask(async (etcd) => {
            for (let index = 0; index < 400; index++) await etcd.put(`/team-a/${index}`).value(`value ${index}`);
            await etcd.put("/team-ab/x").value("old");
            const [{ ID: live }, { ID: ended }] = await Promise.all(
                [600, 600].map((TTL) => etcd.leaseClient.leaseGrant({ TTL })),
            );
            await etcd.put("/team-a/leased").value("v").lease(live);
            await etcd.put("/team-a/lock").value("v").lease(ended);
            return { live, ended };
        });
        const { "/team-a/lock": lock, ...expected } = await teamA(outputs);
        const [revision, time] = [await ask(revisionOf), await savedMoment(command)];
        const snapshot = (await command.json("snapshot", "save")).location;
        await ask(async (etcd) => {
            await etcd.delete().prefix("/team-a/");
            await etcd.leaseClient.leaseRevoke({ ID: lease.ended });
            for (const key of ["/team-a/7", "/team-a/new", "/team-ab/x"]) await etcd.put(key).value("since");
        });

        const [diff, restore] = codeUnder("docs/disaster.md", "Bring back one prefix", "sh").map((code) =>
            edited(code, MANUALS_TIME, time).trim().split(" ").slice(2),
        );
        const listing = await command.ok(...diff);
        expect([lock, listing]).toEqual([
            "v",
            expect.stringMatching(
                /^changed +\/team-a\/7\nadded +\/team-a\/new\n.*has 402 keys.*401 deleted, 1 changed, 1 added/m,
            ),
        ]);
        expect(listing).not.toContain("value");
        const sources = [
            ["--at", String(revision)],
            ["--from", snapshot],
        ];
        for (const source of sources)
            expect((await command.json("keys", "diff", "--prefix=/team-a/", ...source)).deleted).toHaveLength(401);
        expect(await command.exits(4, ...restore)).toMatch(
            /put back 400 keys[^]*OVERWRITE 1 key[^]*DELETE 1 key[^]*leases have ended: 1 key/,
        );

        const kept = await command.json(...restore, "--only-deleted", "--yes");
        expect(await teamA(outputs)).toEqual({ ...expected, "/team-a/7": "since", "/team-a/new": "since" });
        await command.ok("keys", "restore", "--prefix=/team-a/", "--at", kept.revisionBefore, "--yes");
        expect(Object.keys(await teamA(outputs))).toHaveLength(2);
        await ask(async (etcd) => etcd.kv.compact({ revision: Number(kept.revisionBefore), physical: true }));
        expect(await command.ok(...restore, "--yes")).toContain("deleted 402 keys");
        expect(await teamA(outputs)).toEqual(expected);
        expect((await ask((etcd) => etcd.get("/team-a/leased").exec())).kvs[0].lease).toBe(lease.live);
        expect(await ask((etcd) => etcd.get("/team-ab/x").string())).toBe("since");
        // etcd has compacted that revision, so the store gives it.
        expect(await command.ok("keys", "restore", "--prefix=/team-a/", ...sources[0])).toContain("nothing to restore");
        await witness.verify(outputs.clientUrls);

        expect(await command.ok("keys", "diff", "--prefix=/", "--from", snapshot)).not.toContain(
            "/pulumi-etcd-cluster/",
        );
        expect(await command.exits(1, "keys", "restore", "--prefix=/team-z/", "--at", time, "--yes")).toContain(
            "has no key under",
        );
        expect(await command.exits(2, "keys", "diff", "--prefix=/a", "--at", "2027-01-14 09:30")).toContain(
            "with its zone",
        );
        for (const prefix of ["", "/pulumi-etcd-cluster/"])
            await command.exits(2, "keys", "restore", "--prefix", prefix, "--at", time, "--yes");

        // A key that is written between the plan and the answer stays.
        await ask((etcd) => etcd.delete().prefix("/team-a/1").exec());
        const asking = command.onTerminal(...restore);
        await until("it asks", () => asking.printed.output.includes("Go on?"));
        await ask((etcd) => etcd.put("/team-a/150").value("meanwhile").exec());
        asking.child.stdin.write("y\n");
        expect(await asking.ended).toMatchObject({
            code: 1,
            output: expect.stringMatching(/were left:\s+\/team-a\/150/),
        });
        expect(await teamA(outputs)).toEqual({ ...expected, "/team-a/150": "meanwhile" });
    });

    test("an encrypted backup is restored to the moment that the preview names, once", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        const [key, kitKey] = [await ageKey(stack.folder), await ageKey(stack.folder)];
        const backup = (to = key.recipient) =>
            `backup: { directory: "backups", continuous: true, encryptTo: "${to}", kitTo: ["${kitKey.recipient}"] }`;
        expect(await stack.declare(backup()).fails(...UP)).toContain("needs a keeper with the duty `backup`");
        const mistyped = key.recipient.replace(/.$/, (last) => (last === "q" ? "p" : "q"));
        expect(await stack.declare(backup(mistyped), withKeeper()).fails("preview")).toContain(
            "Recipient 1 of `backup.encryptTo` is cut short or mistyped",
        );
        expect(stack.pids()).toEqual([]);

        stack.defaults = `size: 1, ${backup()}`;
        await stack
            .declare("", { after: `${withKeeper().after} new etcd.Proxy("front", { cluster, size: 1 });` })
            .ok(...UP);
        await stack.ok("preview", "--expect-no-changes");
        const outputs = await stack.declare("", withKeeper()).up();
        const put = (value: string) =>
            withClient(outputs.clientUrls[0], outputs, (etcd) => etcd.put("/team-a/k").value(value).exec());
        const good = (await put("good")).header.revision;
        const time = await savedMoment(command);
        const bad = (await put("bad")).header.revision;
        await savedMoment(command);
        expect(await command.ok("status")).toMatch(/Last backup .*\(scheduled\), and every change until \d+ s ago/);
        expect(await command.exits(1, "snapshot", "verify")).toContain("is encrypted");
        expect(await command.ok("snapshot", "verify", "--at", bad, "--identity", key.file)).toContain(
            `It has 1 key, at revision ${bad}`,
        );

        const restore = (at: string, more = `identity: "${key.file}"`) =>
            stack.declare(`restore: { at: ${JSON.stringify(at)}, ${more} }`, withKeeper());
        expect(await restore(time, "").fails("preview")).toMatch(/\[unusable-source\].*is encrypted/);
        expect(await restore("2099-01-01T00:00Z").fails("preview")).toContain("is after the last moment in the store");
        expect(await restore(time).ok("preview")).toMatch(
            new RegExp(`restore revision ${good}, of 20\\S+Z, on main-0`),
        );
        const restored = await stack.up();
        expect(await teamA(restored)).toEqual({ "/team-a/k": "good" });
        await stack.ok("preview", "--expect-no-changes");
        expect(await restore(good).ok(...UP)).toContain("has been restored already");
        expect(await command.exits(1, "snapshot", "verify", "--at", String(Number(bad) + 1000))).toContain(
            "as during a restore",
        );
        const again = await restore(bad).up();
        expect([await teamA(again), again.clusterId === restored.clusterId]).toEqual([{ "/team-a/k": "bad" }, false]);
        expectNoSecrets(stack);
        expect(stack.state() + stack.transcript).not.toContain("AGE-SECRET-KEY");

        const folder = join(stack.folder, "backups");
        const newestKit = () =>
            readdirSync(folder)
                .filter((name) => name.includes(again.clusterId) && name.endsWith(".kit.age"))
                .sort()
                .at(-1)!;
        rmSync(join(folder, newestKit()));
        expect(await stack.ok(...UP)).toContain("Saved the kit as");
        const valuesOf = (text: string) => ({ ...JSON.parse(text), savedAt: undefined, checksum: undefined });
        expect(valuesOf(shell(`age -d -i '${kitKey.file}' '${newestKit()}'`, folder))).toEqual(
            valuesOf(readFileSync(await command.saveKit(), "utf8")),
        );
        await command.ok(
            "--kit",
            join(folder, newestKit()),
            "--identity",
            kitKey.file,
            "snapshot",
            "verify",
            "--identity",
            key.file,
        );

        // The destroyed cluster's changes fill a new one.
        const from = join(
            folder,
            readdirSync(folder).find((name) => name.includes(outputs.clusterId) && name.includes("-scheduled"))!,
        );
        await stack.declare("", withKeeper()).ok(...UP);
        await stack.destroy();
        expect(await restore("latest").fails("preview")).toContain(
            "also pass a scheduled snapshot of it in `restore.from`",
        );
        expect(await teamA(await restore(time, `from: "${from}", identity: "${key.file}"`).up())).toEqual({
            "/team-a/k": "good",
        });
    });

    test("a store that only the keeper cannot use fails the run that sets the schedule", async (context) => {
        const stack = await Stack.create(context);
        stack.defaults =
            'size: 1, timeouts: { start: "20s" }, backup: { directory: pulumi.secret("backups"), every: "1h", keep: 2 }';
        await stack.declare("", withKeeper('env: { A: "1" }')).up();
        expect(readdirSync(join(stack.folder, "backups"))).toContainEqual(
            expect.stringMatching(/-k\w{6}-scheduled\.db$/),
        );

        const { location } = await startS3(context);
        const { accessKeyId, secretAccessKey, ...s3 } = location;
        Object.assign(stack.env, {
            AWS_ACCESS_KEY_ID: accessKeyId,
            AWS_SECRET_ACCESS_KEY: secretAccessKey,
            AWS_EC2_METADATA_DISABLED: "true",
        });
        const declare = (secret: string) => {
            const env = {
                AWS_ACCESS_KEY_ID: accessKeyId,
                AWS_SECRET_ACCESS_KEY: secret,
                AWS_EC2_METADATA_DISABLED: "true",
            };
            return stack.declare(
                `backup: ${JSON.stringify({ s3, every: "1h" })}`,
                withKeeper(`env: ${JSON.stringify(env)}`),
            );
        };
        expect(await declare("wrong").fails(...UP)).toMatch(/\[backup-job-failed\].*its snapshots fail.*403/);
        stack.env.PULUMI_ETCD_SKIP_BACKUP = "true";
        expect(await stack.ok(...UP)).toContain("were not tried");
        delete stack.env.PULUMI_ETCD_SKIP_BACKUP;
        await stack.fails("preview", "--expect-no-changes");
        await declare(secretAccessKey).up();
        expectNoSecrets(stack, "marker-s3");
    });
});
