import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { describe, expect, test } from "vitest";
import { secretsIn } from "../support/checks/secrets";
import { withClient } from "../support/clients/client";
import { Command } from "../support/command";
import { until } from "../support/system/waiting";
import { Stack, UP } from "../support/stack";

const COMMANDS = [
    "status",
    "doctor",
    "logs",
    "ctl",
    "maintenance",
    "maintenance start",
    "maintenance end",
    "restart",
    "each",
    "snapshot",
    "snapshot save",
    "snapshot list",
    "snapshot verify",
    "kit",
];

describe.concurrent("etcd-cluster", () => {
    test("has examples for every command, and names the cure of a wrong call", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        for (const words of COMMANDS) {
            const help = await command.ok(...words.split(" "), "--help");
            expect(help).toContain(`Examples:\n  etcd-cluster ${words}`);
            expect(help.split("\n").filter((line) => line.length > 80)).toEqual([]);
        }
        expect(await command.ok("--help")).toContain("Exit codes:");
        expect(await command.exits(2, "ctl", "get", "a", "--prefix")).toContain("after --");
        expect(await command.exits(2, "stats")).toContain("Did you mean status?");
        expect(await command.exits(2, "maintenance", "start", "a", "--for", "90")).toContain("with its unit");
        expect(await command.exits(2, "status")).toContain("This stack has no etcd cluster");
        expect(await command.exits(2, "status", "--stack", "none")).toContain("Or pass --kit FILE");
        expect(await command.json("status", "--kit", "none")).toMatchObject({
            code: 2,
            error: { message: expect.stringContaining("none") },
        });

        stack.declare("size: 1, tls: false", {
            after: `new etcd.Cluster("other", { size: 1, platform: ${stack.platform} });`,
        });
        await stack.ok(...UP);
        expect(await command.exits(2, "status")).toMatch(/Pass --cluster with one of (main, other|other, main)/);
        expect(await command.ok("--cluster", "main", "ctl", "--", "put", "a", "b")).toBe("OK\n");
        expect(await command.ok("--cluster", "other", "restart", "--yes")).toContain("service pauses until it is back");
        expect(await command.ok("--cluster", "other", "each", "--yes", "--", "true")).toContain("has run for 1 member");
        expect(await command.exits(1, "--cluster", "main", "maintenance", "start", "main-0")).toContain(
            "Raise `size` to 3",
        );
        expect(await command.exits(2, "--cluster", "main", "snapshot", "save")).toContain("Pass a file");
    });

    test("fits a terminal of 80 columns, has colour only there, and asks before a change", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        const outputs = await stack.declare().up();
        await command.useKit();
        const answered = async (answer: string, ...args: string[]) => {
            const run = command.onTerminal(...args);
            await until("it asks", () => run.printed.output.includes("Go on? [y/N]"));
            run.child.stdin.write(`${answer}\n`);
            return run.ended;
        };
        const before = stack.pids();
        expect((await answered("", "restart")).code).toBe(4);
        expect(stack.pids()).toEqual(before);

        const screens = [await answered("y", "restart"), await answered("y", "each", "--", "true")];
        screens.push(await answered("yes", "maintenance", "start", "main-0"), await command.onTerminal("status").ended);
        screens.push(await answered("Y", "maintenance", "end", "main-0"), await command.onTerminal("doctor").ended);
        expect(screens.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0, 0]);
        await stack.kill(outputs.members[0]);
        for (const args of [["status"], ["restart", "main-1"], ["kit", "--out", "-"]])
            screens.push(await command.onTerminal(...args).ended);
        const lines = screens.flatMap(({ output }) => stripVTControlCharacters(output).split(/[\r\n]/));
        expect(lines.filter((line) => line.length > 80)).toEqual([]);
        expect(secretsIn(lines.join("\n"))).toEqual([]);
        expect(screens[3].output).toContain("\x1b[32mleader");
        command.env.NO_COLOR = undefined;
        expect((await command.start("status").ended).output).not.toContain("\x1b");
    });

    test("saves the kit for its owner alone, or encrypted, and writes what it takes to leave the package", async (context) => {
        const stack = await Stack.create(context);
        const command = new Command(context, stack);
        const cache = join(stack.folder, "cache");
        execFileSync("cp", ["-R", stack.env.PULUMI_ETCD_CACHE!, cache]);
        stack.env.PULUMI_ETCD_CACHE = cache;
        const outputs = await stack
            .declare("size: 1", { after: 'new etcd.Proxy("front", { cluster, size: 1 });' })
            .ok(...UP)
            .then(() => stack.outputs());
        const read = (name: string) => readFileSync(join(stack.folder, name), "utf8");
        const kit = await command.saveKit();
        expect(statSync(kit).mode & 0o777).toBe(0o600);
        expect(await command.exits(4, "kit", "--out", kit)).toContain("This replaces");
        expect(await command.exits(2, "kit", "--out", "/dev/null")).toContain("not a plain file");
        expect(JSON.stringify(outputs)).not.toContain(JSON.parse(read("main.kit")).spec.identity.signingKey);

        const [identity, other] = [await generateIdentity(), await generateIdentity()];
        stack.write("key.txt", `\ufeff# created: today\r\n${identity}\r\n`);
        stack.write("other.txt", other);
        expect(await command.exits(2, "kit", "--out", "k.age", "--encrypt-to", identity)).not.toContain(identity);
        await command.ok("kit", "--out", "k.age", "--encrypt-to", await identityToRecipient(identity));
        expect(secretsIn(read("k.age"))).toEqual([]);
        stack.write("k.age", read("k.age").replaceAll("\n", " \r\n  "));
        expect(await command.exits(2, "--kit", "k.age", "status")).toContain("Pass --identity");
        expect(await command.exits(2, "--kit", "k.age", "--identity", "other.txt", "status")).toContain(
            "cannot be decrypted",
        );
        command.flags = ["--kit", "k.age", "--identity", "key.txt"];
        await command.ok("status");
        expect(JSON.parse(await command.ok("kit", "--out", "-")).spec).toEqual(JSON.parse(read("main.kit")).spec);

        await command.ok("kit", "--pem", "pem");
        rmSync(cache, { recursive: true });
        expect(stack.nodeFolders().map((node) => existsSync(join(node, "etcd")))).toEqual([true, true]);
        expect(statSync(join(stack.folder, "pem/initial-client-ca.key")).mode & 0o777).toBe(0o600);
        expect(existsSync(join(stack.folder, "pem/initial-peer-ca.key"))).toBe(true);
        await stack.kill(outputs.members[0]);
        const folder = stack.folderOf(outputs.members[0]);
        spawn(join(folder, "etcd"), ["--config-file", join(folder, "etcd.json")], { stdio: "ignore" });
        const login = {
            caCert: read("pem/initial-client-ca.crt"),
            clientCert: read("pem/initial-root.crt"),
            clientKey: read("pem/initial-root.key"),
        };
        await until("it serves with no package", () =>
            withClient(outputs.clientUrls[0], login, (etcd) => etcd.put("a").value("b").exec()).catch(() => false),
        );
    });
});
