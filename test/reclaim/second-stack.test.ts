import { expect, test } from "vitest";
import { followAdvice } from "../support/advice";
import { expectNoSecrets } from "../support/checks/secrets";
import { withClient } from "../support/clients/client";
import { Command } from "../support/command";
import { DESTROY, Stack, UP } from "../support/stack";

const EXPORTS = `
    module.exports.accessKit = cluster.accessKit;
    const { cert, key } = new etcd.ClientCertificate("shop", { cluster });
    module.exports.shop = { clientCert: cert, clientKey: key };`;

test("a second stack declares its own User and Role with the access kit, and nobody else's", async (context) => {
    const stack = await Stack.create(context);
    const command = new Command(context, stack);
    const owner = (args: string) => stack.select("test").declare(args, { after: EXPORTS }).up();
    const team = ({ resource = "shop", user = "shop", prefix = "/shop/", output = "accessKit" } = {}) => {
        stack.select("team").write(
            "index.js",
            `const pulumi = require("@pulumi/pulumi");
            const etcd = require("pulumi-etcd-cluster");
            const cluster = new pulumi.StackReference("organization/test/test").getOutput("${output}");
            const role = new etcd.Role("shop", { cluster, permissions: [{ prefix: "${prefix}", access: "readwrite" }] });
            new etcd.User("${resource}", { cluster, name: "${user}", roles: [role.name], password: "marker-password" });`,
        );
        return stack;
    };
    const failing =
        (options = {}) =>
        async () =>
            Promise.reject(new Error(await team(options).fails("preview")));
    const outputs = await owner("size: 2");
    const kit = JSON.parse(await command.ok("kit", "--out", "-"));
    const put = (key: string) =>
        withClient(outputs.clientUrls[1], { ...outputs, ...outputs["shop"] }, (etcd) =>
            etcd.put(key).value("v").exec(),
        );
    const users = () => withClient(outputs.clientUrls[1], outputs, async (etcd) => (await etcd.auth.userList()).users);

    const { clientCa, peerCa, admin } = kit.spec.identity.pki.authorities[0];
    const given = Object.values(JSON.parse(outputs["accessKit"]));
    expect(given).toContain(outputs.clientKey);
    expect(
        [clientCa.key, peerCa.key, admin.key, kit.spec.identity.signingKey, kit.spec.identity.token].filter((secret) =>
            given.includes(secret),
        ),
    ).toEqual([]);

    await stack.add("team");
    expect(await team({ output: "misspelt" }).fails("preview")).toContain(
        "the other stack does not export that output",
    );
    await followAdvice("auth-is-off", {
        meet: failing(),
        advice: /`auth: true` set on the Cluster/,
        follow: () => owner("size: 2, auth: true").then(() => team().ok("up", "--yes")),
        expectHealthy: () => put("/shop/a"),
    });
    await expect(put("/other")).rejects.toThrow("permission denied");
    expectNoSecrets(stack, "marker-password");
    await stack.ok("preview", "--expect-no-changes");

    await command.ok("--stack", "test", "ctl", "--", "user", "add", "theirs", "--no-password");
    await followAdvice("name-taken", {
        meet: failing({ user: "theirs" }),
        advice: /Pass another `name`/,
        // A new resource with the old one's name in etcd, too.
        follow: () => team({ resource: "renamed", prefix: "/new/" }).ok(...UP),
        expectHealthy: () => put("/new/a"),
    });
    await expect(put("/shop/a")).rejects.toThrow("permission denied");

    // The cluster's own stack leaves them alone, and this one undoes what is changed by hand.
    await owner("size: 2, auth: true");
    await command.ok("--stack", "test", "ctl", "--", "user", "revoke-role", "shop", "shop");
    expect(await team({ resource: "renamed", prefix: "/new/" }).ok(...UP)).toContain("is not as the program has it");
    await put("/new/a");

    await owner('size: 2, auth: true, certificates: { reissueClientCert: "leaked" }');
    Object.assign(outputs, await stack.outputs());
    await followAdvice("access-kit-unusable", {
        meet: async () => Promise.reject(new Error(await team().fails(...DESTROY))),
        advice: /run `pulumi up` with the present access kit/,
        follow: () => stack.ok(...UP).then(() => stack.ok(...DESTROY)),
        expectHealthy: async () => expect(await users()).toEqual(["client", "root", "theirs"]),
    });
    await stack.select("test").destroy();
});
