import { once as emitted } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Bed, is, once } from "../support/bed";
import { until } from "../support/system/waiting";

const JOIN = [is("park", "b"), is("MemberAdd"), is("start", "b"), is("MemberPromote")];
const STEPS = ["parking", "the add", "the start", "the promotion"];
const MOMENTS = STEPS.flatMap((step, index) =>
    ["before", "during", "after"].map((when) => ({ when, step, matches: JOIN[index] })),
);

describe.concurrent("the first member, killed while the second joins,", () => {
    test.for(MOMENTS)("is restarted on its data: $when $step", async ({ when, matches }, context) => {
        const bed = await Bed.running(context, "a");
        await bed.ask("a", (etcd) => etcd.put("kept").value("yes"));
        const [founder] = await bed.members("a");
        // "During" does not wait for the kill, so that it races the call.
        const kill = once(matches, () => (when === "during" ? void setImmediate(() => bed.kill("a")) : bed.kill("a")));
        bed[when === "after" ? "after" : "before"] = kill;

        await bed.up("a b c");

        expect(kill.fired).toBe(true);
        await bed.expectVoters("a b c");
        expect((await bed.members("c"))[0]).toEqual(founder);
        expect(await bed.ask("c", (etcd) => etcd.get("kept").string())).toBe("yes");
    });

    test("stops the run with its log if it cannot start, and nothing more is changed", async (context) => {
        const bed = await Bed.running(context, "a");
        let callsBefore = 0;
        bed.after = once(is("MemberAdd"), async () => {
            await bed.kill("a");
            writeFileSync(join(bed.driver("a").layout.dataDir, "member/snap/db"), "not a database".repeat(1000));
            callsBefore = bed.calls.length;
        });
        await expect(bed.up("a b c")).rejects.toThrow(
            /no quorum[^]*a: stopped, with data; it cannot start[^]*log of a[^]*invalid database/,
        );

        const changes = bed.calls
            .slice(callsBefore)
            .filter(({ method }) => /^(start|stop|park|writeTicket|Member[APR])/.test(method));
        expect(new Set(changes.map(({ node, method }) => `${method} ${node}`))).toEqual(new Set(["start a"]));
    });
});

describe.concurrent("a first member that has served, and cannot start before the create has finished,", () => {
    test.for(["can", "cannot"])("keeps its data, if its database %s be read", async (readable, context) => {
        const bed = await Bed.create(context);
        if (readable === "cannot")
            bed.driverChanges = () => ({ fetchDatabase: () => Promise.reject(new Error("no space left on device")) });
        await bed.upUntil("a b c", is("MemberAdd"));
        await bed.ask("a", (etcd) => etcd.put("kept").value("yes"));
        await bed.driver("a").stop();
        const squatter = createServer((socket) => socket.destroy());
        context.onTestFinished(() => void squatter.close());
        await emitted(squatter.listen(bed.optionsOf("a").ports.peer, "127.0.0.1"), "listening");

        await expect(bed.up("a b c")).rejects.toThrow(/Founding the cluster on a failed[^]*its data was kept/);

        await emitted(squatter.close(), "close");
        await bed.up("a b c");
        expect(await bed.ask("c", (etcd) => etcd.get("kept").string())).toBe("yes");
    });
});

test.concurrent(
    "a first member that has ended with an empty log, and so never leads, is founded again",
    async (context) => {
        const bed = await Bed.create(context, { timeouts: { start: "5s" } });
        // Without the key, etcd exits just after it has made its log, where a power cut can end it too.
        const key = join(bed.folder, "token.key");
        const settings = { "auth-token": `jwt,priv-key=${key},sign-method=HS256` };
        await bed.upUntil("a", is("start"), { settings });
        await until("it has exited", () => bed.pids().length === 0);
        writeFileSync(key, "a secret");
        const lines: string[] = [];

        await bed.up("a", { settings, onStatus: (line) => lines.push(line) });

        expect(lines.join("\n")).toMatch(/start a on its data[^]*wait for a quorum[^]*set aside the data of a/);
        await bed.expectHealthy("a");
    },
);
