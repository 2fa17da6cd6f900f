// The program and the configuration are those of docs/passwords.md.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { ask } from "../support/clients/by-hand";
import { codeUnder, edited, useBlock } from "../support/docs";
import { until } from "../support/system/waiting";
import type { Cleanup } from "../support/system/scratch";
import { Stack, type Outputs } from "../support/stack";
import { startBalancer } from "./balancer";

const [PROGRAM, CONFIG] = ["ts", "yaml"].map((language) => codeUnder("docs/passwords.md", "Patroni", language)[0]);

function startPatroni(context: Cleanup, stack: Stack, name: string) {
    const child = spawn(
        "python3",
        [join(import.meta.dirname, "hold_lock.py"), join(stack.folder, "patroni.yaml"), name],
        {
            env: { ...process.env, PYTHONPATH: join(process.env.PULUMI_ETCD_TOOLS!, "patroni") },
        },
    );
    context.onTestFinished(() => void child.kill("SIGKILL"));
    const seen = { turns: [] as string[], log: "" };
    createInterface(child.stdout).on("line", (line) => seen.turns.push(line));
    child.stderr.on("data", (text) => (seen.log += text));
    return seen;
}

test.concurrent.for(["certificate", "password"])(
    "Patroni keeps its leader lock while every member is replaced and then upgraded, with a login by %s",
    async (login, context) => {
        const stack = await Stack.create(context);
        await stack.ok("config", "set", "--secret", "patroniPassword", "marker-patroni");
        const program = login === "password" ? PROGRAM.replace(/.*ClientCertificate.*/, "") : PROGRAM;
        const up = (version: string) =>
            useBlock(
                stack,
                edited(program, "auth: true", `auth: true, login: "${login}", version: "${version}", backup: false`),
            ).up();
        const first = (await up("3.6.17")) as Outputs & Record<"cert" | "key", string>;

        const files = { "ca.crt": first.caCert, "client.crt": first.cert, "client.key": first.key };
        for (const [name, text = ""] of Object.entries(files)) stack.write(name, text);
        const config = edited(
            edited(CONFIG, "HOST:PORT", await startBalancer(context, stack)),
            "PASSWORD",
            "marker-patroni",
        ).replaceAll("/etc/patroni", stack.folder);
        stack.write("patroni.yaml", login === "password" ? config.replace(/^ +(cert|key):.*\n/gm, "") : config);
        const leader = startPatroni(context, stack, "first");
        await until("it holds the lock", () => leader.turns.includes("renewed")).catch(() =>
            expect.fail(leader.log + leader.turns.join()),
        );
        const rival = startPatroni(context, stack, "second");
        const lockAt = async (outputs: Outputs) => {
            const [{ value, create_revision, lease }] = (
                await ask(outputs, (etcd) => etcd.get("/service/orders/leader").exec())
            ).kvs;
            return { holder: String(value), create_revision, lease };
        };
        const lock = await lockAt(first);

        stack.platform = stack.local("second");
        await up("3.6.17");
        const last = await up("3.7.4");
        expect(last.members.filter(({ id }) => first.members.some((old) => old.id === id))).toEqual([]);
        const turns = leader.turns.length;
        await until("it has renewed the lock since", () => leader.turns.length > turns + 5);

        expect(await lockAt(last)).toEqual({ ...lock, holder: "first" });
        expect(new Set(leader.turns), leader.log).toEqual(new Set(["acquired", "renewed"]));
        expect(new Set(rival.turns), rival.log).toEqual(new Set(["waiting"]));
        await stack.destroy();
    },
);
