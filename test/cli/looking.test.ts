import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, type TestContext } from "vitest";
import { secretsIn } from "../support/checks/secrets";
import { withClient } from "../support/clients/client";
import { Command } from "../support/command";
import { etcdPidsUnder, signalIfAlive } from "../support/system/processes";
import { until } from "../support/system/waiting";
import { Stack } from "../support/stack";
import { lookAround, statesOf } from "../support/stories/operating";

async function cluster(context: TestContext, args: (stack: Stack) => string = () => "", after = "") {
    const stack = await Stack.create(context);
    const command = new Command(context, stack);
    return { stack, command, outputs: await stack.declare(args(stack), { after }).up() };
}

const withBackup = (stack: Stack) => `backup: { directory: ${JSON.stringify(join(stack.folder, "backups"))} }`;

describe.concurrent("etcd-cluster", () => {
    test("shows status, logs and keys from the stack, and from a kit as members fail", async (context) => {
        const { stack, command, outputs } = await cluster(context, (own) => `auth: true, ${withBackup(own)}`);
        await lookAround(command, outputs);
        expect(await command.ok("status")).toMatch(
            /^main \(cluster \w+\): healthy\n[^]*Last backup +\d+ s ago \(initial\)\n$/,
        );
        await command.useKit();
        const [a, b, c] = outputs.members;
        command.env.ETCDCTL_ENDPOINTS = "https://127.0.0.1:1";
        expect(await command.exits(1, "ctl", "--", "role", "get", "none")).toContain("role name not found");
        expect((await command.json("ctl", "--member", "main-1", "--", "endpoint", "status"))[0].Endpoint).toBe(
            b.clientUrl,
        );
        expect(await command.exits(2, "logs", "main-7")).toMatch(/no member "main-7"/);
        for (const line of (await command.ok("logs", "main-2", "--json")).trim().split("\n"))
            expect(JSON.parse(line)).toHaveProperty("msg");

        const watching = command.start("status", "--watch", "--json");
        await until("it has shown a healthy cluster", () => watching.printed.stdout.includes('"state":"healthy"'));
        signalIfAlive(etcdPidsUnder(stack.folderOf(a))[0], "SIGSTOP");
        await until("it has shown the frozen member", () => /"unhealthy".*"silent"/.test(watching.printed.stdout));
        expect(await command.json("status")).toMatchObject({
            code: 1,
            survives: "no loss",
            problems: [expect.stringContaining(a.name)],
        });

        await stack.kill(b);
        await until(
            "the last member has lost its leader",
            async () => (await statesOf(command))[c.name] === "no leader",
        );
        expect(await command.json("status")).toMatchObject({
            code: 3,
            state: "no quorum",
            members: [{ state: "silent" }, { state: "stopped" }, { size: expect.any(Number) }],
        });
        expect(await command.ok("ctl", "--", "get", "/night/key", "--consistency=s")).toContain("--help");
        expect(await command.exits(3, "ctl", "--member", b.name, "--", "get", "a")).toContain("stopped, with data");
        expect(await command.ok("logs", "main-1")).toContain('"msg"');
        expect(await command.exits(3, "doctor")).toContain(`etcd-cluster restart ${b.name}`);
    });

    test("doctor finds drift, a full database and the largest prefixes, and its bundle has no secret", async (context) => {
        const user = 'new etcd.User("app", { cluster, password: "marker-password" });';
        const settings =
            'settings: { "log-level": "debug", "quota-backend-bytes": 4 * 2 ** 20, "warning-apply-duration": "1ns" }';
        const { stack, command, outputs } = await cluster(context, () => `auth: true, ${settings}`, user);
        const kit = JSON.parse(await command.useKit());
        const put = (key: string, value: string) =>
            withClient(outputs.clientUrls[0], outputs, (etcd) => etcd.put(key).value(value).exec());
        for (const key of ["/registry/health", "/registry/hpa/marker-key", "loose"]) await put(key, "marker-value");
        for (let index = 0; index < 4; index++) await put(`/registry/secrets/${index}`, "x".repeat(50_000));

        const { code, findings } = await command.json("doctor", "--bundle", "bundle.tgz");
        const of = (check: string) => findings.filter((finding) => finding.check === check).map(({ text }) => text);
        expect([code, of("hashes"), of("disk").length]).toEqual([
            0,
            ["the same on 3 members"],
            expect.toSatisfy((count) => count >= 2),
        ]);
        expect(of("prefixes")[1]).toBe("/registry/secrets/ has 4 keys, about 195 KiB");
        expect(of("prefixes")).toContainEqual(expect.stringContaining("/registry/hpa/ has 1 key"));

        const secrets = [
            "marker-value",
            "marker-key",
            "marker-password",
            "$2a$",
            kit.spec.identity.token,
            kit.spec.identity.signingKey,
        ];
        const log = readFileSync(join(stack.folderOf(outputs.members[0]), "etcd.log"), "utf8");
        expect(secretsIn(log, ...secrets)).toEqual(expect.arrayContaining(["marker-key", kit.spec.identity.token]));
        const bundle = execFileSync("tar", ["-xzOf", "bundle.tgz"], {
            cwd: stack.folder,
            encoding: "utf8",
            maxBuffer: 2 ** 26,
        });
        expect(secretsIn(bundle, ...secrets)).toEqual([]);
        for (const part of ["ready to serve client requests", "etcd_server_has_leader 1", '"findings"'])
            expect(bundle).toContain(part);

        rmSync(join(stack.folderOf(outputs.members[1]), "tls/client-ca.crt"));
        await expect(async () => {
            for (let index = 0; index < 200; index++) await put("big", "x".repeat(500_000));
        }).rejects.toThrow("space exceeded");
        const sick = await command.json("doctor");
        const failed = sick.findings.filter(({ result }) => result === "failed");
        expect([sick.code, [...new Set(failed.map(({ check }) => check))]]).toEqual([1, ["alarms", "drift", "space"]]);
        expect(sick.findings.filter(({ result, cure }) => result !== "ok" && !cure)).toEqual([]);
        expect((await command.json("status")).alarms[0]).toMatchObject({
            type: "NOSPACE",
            member: expect.stringMatching(/^main-/),
        });
    });

    test("saves, lists and verifies snapshots while members are down, and refuses a damaged one", async (context) => {
        const { stack, command, outputs } = await cluster(context, (own) => `auth: true, ${withBackup(own)}`);
        await command.useKit();
        await stack.kill(outputs.members[0]);
        await until("the others serve", async () => Object.values(await statesOf(command)).includes("leader"));
        for (const key of ["a", "b"]) await command.ok("ctl", "--", "put", key, "v");

        const { location } = await command.json("snapshot", "save");
        expect((await command.json("snapshot", "list")).snapshots).toMatchObject([
            { location, occasion: "manual" },
            { occasion: "initial" },
        ]);
        expect(await command.json("snapshot", "verify")).toMatchObject({
            code: 0,
            location,
            keys: 2,
            isOfThisCluster: true,
        });

        await stack.kill(outputs.members[1]);
        const name = "my $now.db";
        const file = join(stack.folder, name);
        expect(await command.ok("snapshot", "save", name)).toContain("There is no quorum");
        expect(statSync(file).mode & 0o777).toBe(0o600);
        expect(await command.exits(4, "snapshot", "save", name)).toContain("This replaces");
        expect(await command.ok("snapshot", "verify", name)).toContain("It has 2 keys");

        truncateSync(file, statSync(file).size - 1);
        expect(await command.exits(1, "snapshot", "verify", name)).toContain("is cut short");
        appendFileSync(file, Buffer.from([~readFileSync(location).at(-1)! & 0xff]));
        truncateSync(file, statSync(file).size - 32);
        appendFileSync(file, Buffer.alloc(32));
        expect(await command.exits(1, "snapshot", "verify", name)).toContain("does not match its hash");
        expect(await command.exits(1, "snapshot", "verify", "none.db")).toContain("does not exist");
        expect(await command.exits(2, "snapshot", "save", "no/such/folder.db")).toContain("Cannot write");
    });
});
