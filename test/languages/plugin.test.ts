import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, type TestContext } from "vitest";
import { expectNoSecrets } from "../support/checks/secrets";
import { memberList, withClient } from "../support/clients/client";
import { Command } from "../support/command";
import { HookedStack } from "../support/hooked-stack";
import { keeperPidsUnder, proxyPidsUnder } from "../support/system/processes";
import { until } from "../support/system/waiting";
import { NODE_PROJECT, Stack, UP, type Outputs } from "../support/stack";
import { isServed } from "../support/checks/refusal";
import { pluginInstallArgs, ofMain, ref } from "../support/plugin/yaml";

const inYaml = async (context: TestContext) => (await Stack.create(context)).switchToYaml();

describe.concurrent("through the plugin,", () => {
    test("bad input fails the preview with TypeScript's words", async (context) => {
        const [node, yaml] = await Promise.all([Stack.create(context), inYaml(context)]);
        const cases = {
            "size: 11": "`size` is 11. Pass a whole number from 1 to 9",
            'settings: { "quota-backend-byte": 1 }': 'Did you mean "quota-backend-bytes"?',
            'platform: etcd.local({ dataDir: "/dev/null" })': "`dataDir` is /dev/null, which cannot be used",
            'platform: etcd.hosts({ hosts: [{ name: "a", address: "me@a" }] })': '`hosts[0].address` is "me@a"',
        };
        for (const [args, words] of Object.entries(cases)) {
            const [own, plugin] = await Promise.all([node, yaml].map((stack) => stack.declare(args).fails("preview")));
            const sentence = own.slice(own.indexOf(words)).split("\n")[0];
            expect(sentence).toContain(words);
            expect(plugin).toContain(sentence);
            expect(plugin).not.toMatch(/^\s+at /m);
        }
        expect(await yaml.declare("platform: { local: {}, kubernetes: {} }").fails("preview")).toContain(
            "`platform` names more than one platform",
        );
        expect(await yaml.declare('backup: { directory: "b", every: "1h" }').fails("preview")).toContain(
            "set `hasKeeper: true`",
        );
        // This one gets as far as the AWS provider, which is not installed.
        expect(await yaml.declare('platform: { ec2: { subnetIds: ["subnet-0123abcd"] } }').fails("preview")).toMatch(
            /no resource plugin 'pulumi-resource-aws'/,
        );
    });

    test("an import points to `reclaim`", async (context) => {
        const stack = (await inYaml(context)).declare();
        expect(await stack.fails("import", "etcd-cluster:index:Cluster", "old", "8004c8f0", "--yes")).toContain(
            "pass its kit as the Cluster's `reclaim`",
        );
    });

    test("a Ctrl-C ends the run once the joining members vote", async (context) => {
        const stack = await (await HookedStack.create(context)).switchToYaml();
        const first = await stack.declare().up();
        const list = () => withClient(first.clientUrls[0], first, memberList);
        const run = await stack
            .declare('size: 5, settings: { "max-txn-ops": 7 }')
            .upUntil(async () => (await list()).length === 4);
        run.child.kill("SIGINT");
        await until("Pulumi has seen the Ctrl-C", () => run.printed.output.includes("^C received"));
        run.release();
        const { code, output } = await run.ended;
        expect([code === 0, output]).toEqual([false, expect.stringContaining("[cancelled]")]);
        expect(output).not.toMatch(/^\s+at /m);
        expect((await list()).filter(({ isLearner }) => isLearner)).toEqual([]);
        expect(JSON.parse(stack.state()).checkpoint.latest.pending_operations ?? []).toEqual([]);
        expect((await stack.up()).members).toHaveLength(5);
    });

    test("a Keeper, a Proxy and a Snapshot run, and a deleted certificate is revoked at the proxies too", async (context) => {
        const stack = await inYaml(context);
        const [keeper, others] = [ofMain("Keeper"), { proxy: ofMain("Proxy", { size: 1 }), now: ofMain("Snapshot") }];
        const outputs = { proxies: ref("proxy.clientUrls"), snapshot: ref("now.location") };
        const login = { clientCert: ref("app.cert"), clientKey: ref("app.key") };
        const args = 'size: 1, hasKeeper: true, backup: { directory: "backups", every: "1h" }';
        stack.yaml = {
            resources: { keeper, ...others, app: ofMain("ClientCertificate") },
            outputs: { ...outputs, login },
        };
        await stack.declare(args).ok("up", "--yes");
        const made = (await stack.outputs()) as Outputs & { proxies: string[]; snapshot: string; login: object };
        const put = (as: object) =>
            withClient(made.proxies[0], { ...made, ...as }, (etcd) => etcd.put("k").value("v").exec());
        await put(made.login);
        expect(readFileSync(made.snapshot).length).toBeGreaterThan(0);
        expect(readdirSync(join(stack.folder, "backups")).join()).toContain("scheduled");
        await stack.ok("preview", "--expect-no-changes");

        stack.yaml = { resources: { keeper, ...others }, outputs };
        await stack.declare(args).ok(...UP);
        expect(
            await isServed(made.proxies[0], { ...made, ...made.login }, (etcd) => etcd.put("k").value("v").exec()),
        ).toBe(false);
        await put({});

        stack.yaml.resources!.app = ofMain("ClientCertificate");
        await stack.declare(args).ok(...UP);
        stack.yaml = { resources: { keeper } };
        await stack.declare(args).ok(...UP);
        expect(proxyPidsUnder(stack.folder)).toEqual([]);
        expectNoSecrets(stack);
        await stack.destroy();
        expect([keeperPidsUnder(stack.folder), proxyPidsUnder(stack.folder)]).toEqual([[], []]);
    });

    test("a secret folder and a secret name stay secret in what is made from them", async (context) => {
        const stack = await inYaml(context);
        const secret = (value: string) => ({ "fn::secret": value });
        stack.yaml = { resources: { now: ofMain("Snapshot"), app: ofMain("User", { name: secret("marker-name") }) } };
        const backup = JSON.stringify({ directory: secret("marker-folder") });
        await stack.declare(`size: 1, auth: true, backup: ${backup}`).ok(...UP);
        expect(await stack.ok("stack", "export", "--show-secrets")).toMatch(/marker-folder\/\S+manual/);
        expect(stack.state()).not.toContain("marker-");
    });

    test("a restore never serves with an earlier password or right, and a clone can delete its users", async (context) => {
        const stack = await (await HookedStack.create(context)).switchToYaml();
        const declare = (password: string, prefix: string, args = "") => {
            const rights = ofMain("Role", { permissions: [{ prefix, access: "readwrite" }] });
            const app = ofMain("User", { password, roles: [ref("rights.name")] });
            const now = { ...ofMain("Snapshot"), options: { dependsOn: [ref("app")] } };
            stack.yaml = {
                resources: { rights, app, now },
                outputs: { snapshot: ref("now.location"), clientPassword: ref("main.clientPassword") },
            };
            return stack.declare(`size: 1, auth: true, login: "password", backup: { directory: "backups" }, ${args}`);
        };
        const old = (await declare("leaked", "/old/").up()) as Outputs & { snapshot: string };
        const put = (clientPassword: string, key: string) =>
            withClient(old.clientUrls[0], { caCert: old.caCert, user: "app", clientPassword }, (etcd) =>
                etcd.put(key).value("v").exec(),
            );
        await put("leaked", "/old/a");
        await declare("new", "/new/").up();

        const restore = `restore: { from: ${JSON.stringify(old.snapshot)} }`;
        const refusal = (password: string) => put(password, "/old/a").then(() => "none", String);
        const run = await declare("new", "/new/", restore).upUntil(async () =>
            (await refusal("new")).includes("authentication failed"),
        );
        expect(await refusal("leaked")).toContain("authentication failed");
        run.release();
        expect(await run.ended).toMatchObject({ code: 0 });
        await put("new", "/new/a");
        expect(await refusal("new")).toContain("permission denied");

        await stack.add("clone");
        await declare("new", "/new/", restore).ok(...UP);
        stack.yaml = {};
        expect(await stack.declare('size: 1, auth: true, login: "password"').ok(...UP)).not.toContain("did not make");
    });

    test("a cluster moves from Node.js and back with no restart, and an access kit declares a user in it", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        const after = `
            new etcd.User("app", { cluster, password: "marker-password" });
            module.exports.appCert = new etcd.ClientCertificate("app", { cluster }).cert;`;
        const old = await stack.declare("size: 1, auth: true", { after }).up();
        const [pids, witness] = [stack.pids(), stack.witness(old)];
        const kitOf = async (name: string) => readFileSync(await command.saveKit(name), "utf8");

        const kit = await kitOf("first.kit");
        await stack.ok(...pluginInstallArgs());
        await stack.add("yaml");
        const user = { ...ofMain("User", { password: "marker-password" }), name: "app" };
        stack.yaml = {
            resources: { user, app: ofMain("ClientCertificate") },
            outputs: { appCert: ref("app.cert") },
        };
        const moved = await stack.declare(`size: 1, auth: true, reclaim: ${JSON.stringify(kit)}`).up();
        expect(moved).toEqual({ ...old, endpoint: moved.endpoint });
        expectNoSecrets(stack, "marker-password");

        stack.yaml.resources!.guest = ofMain("User", { cluster: ref("main.accessKit") });
        await stack.declare("size: 1, auth: true").ok(...UP);
        const { users } = await withClient(old.clientUrls[0], old, (etcd) => etcd.auth.userList());
        expect(users).toEqual(expect.arrayContaining(["app", "guest"]));

        const back = await kitOf("second.kit");
        stack.yaml = undefined;
        stack.write("Pulumi.yaml", NODE_PROJECT);
        await stack.add("again");
        expect(
            await stack.declare(`size: 1, auth: true, reclaim: pulumi.secret(${JSON.stringify(back)})`, { after }).up(),
        ).toEqual(old);
        expect(stack.pids()).toEqual(pids);
        await witness.verify(old.clientUrls);
    });
});
