import { expect, test } from "vitest";
import { expectNoSecrets } from "../support/checks/secrets";
import { withClient } from "../support/clients/client";
import { Stack, UP, type Outputs } from "../support/stack";

const PREFIX = "/äpp $x/";

function program({ access = "readwrite", password = "marker-first", userName = "app", withVisitor = true } = {}) {
    return `
        const role = new etcd.Role("app", { cluster, permissions: [
            { prefix: ${JSON.stringify(PREFIX)}, access: "${access}" }, { key: "shared", access: "read" }] });
        const user = new etcd.User("${userName}", { cluster, name: "app", roles: [role.name], password: "${password}" });
        ${withVisitor ? 'new etcd.User("visitor", { cluster }, { parent: cluster });' : ""}
        const { cert, key } = new etcd.ClientCertificate("app", { cluster, commonName: user.name });
        module.exports.app = { clientCert: cert, clientKey: key };`;
}

test("users and roles hold clients to their prefixes, are healed, and follow the cluster to new nodes", async (context) => {
    const stack = await Stack.create(context);
    const args = "size: 1, auth: true";
    expect(await stack.declare(args, { after: program() }).ok("preview")).toContain("2. turn auth on");
    let outputs = (await stack.up()) as Outputs & { app: object };
    const asRoot: typeof asApp = (use) => withClient(outputs.clientUrls[0], outputs, use);
    const asApp = <Result>(use: Parameters<typeof withClient<Result>>[2]) =>
        withClient(outputs.clientUrls[0], { ...outputs, ...outputs.app }, use);
    const write = (key: string) => asApp((etcd) => etcd.put(key).value("v").exec());
    const logIn = (password: string) => asRoot((etcd) => etcd.auth.authenticate({ name: "app", password }));

    await write(`${PREFIX}k`);
    await asApp((etcd) => etcd.get("shared").string());
    await logIn("marker-first");
    for (const key of ["shared", "/äpp $x0", "/äpp $x"]) await expect(write(key)).rejects.toThrow("permission denied");
    await stack.ok("preview", "--expect-no-changes");

    await asRoot((etcd) => etcd.auth.userGrantRole({ user: "visitor", role: "root" }));
    await asRoot((etcd) => etcd.auth.roleDelete({ role: "app" }));
    await asRoot((etcd) => etcd.auth.userChangePassword({ name: "app", password: "by hand" }));
    expect(await stack.ok(...UP)).toContain('The role "app" is missing, or is not as the program has it');
    await logIn("marker-first");
    expect((await asRoot((etcd) => etcd.auth.userGet({ name: "visitor" }))).roles).toEqual([]);
    await write(`${PREFIX}k`);

    // In one run every node is replaced, a user is dropped, and another's resource is renamed.
    stack.platform = stack.local("second");
    const after = program({ access: "read", password: "marker-second", userName: "renamed", withVisitor: false });
    outputs = (await stack.declare(args, { after }).up()) as typeof outputs;
    expect((await asRoot((etcd) => etcd.auth.userList())).users).toEqual(["app", "client", "root"]);
    expect(await asApp((etcd) => etcd.get(`${PREFIX}k`).string())).toBe("v");
    await expect(write(`${PREFIX}k`)).rejects.toThrow("permission denied");
    await expect(logIn("marker-first")).rejects.toThrow("authentication failed");

    await stack.declare(args, { after: after.replace("marker-second", "marker-third") }).ok(...UP, "--diff");
    await logIn("marker-third");
    expectNoSecrets(stack, "marker-first", "marker-second", "marker-third");

    await stack.kill(outputs.members[0]);
    await stack.destroy();
});
