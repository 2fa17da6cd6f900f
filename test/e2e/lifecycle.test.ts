import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { refusalOf } from "../support/checks/refusal";
import { Stack } from "../support/stack";

const name = "My-Control-Plane-2-with-a-Very-Long-Name-of-60-Characters-42";
const names = ({ members }: { members: { name: string }[] }) => members.map((member) => member.name);

test(
    "one cluster grows, shrinks, is replaced, heals and is destroyed, and loses no write",
    { timeout: 8 * 60_000 },
    async (context) => {
        const stack = await Stack.create(context);
        // An empty cache, so that the package's own code downloads etcd.
        stack.env.PULUMI_ETCD_CACHE = join(stack.folder, "cache");
        const up = (args: string, ...flags: string[]) => stack.declare(args, { name }).up(...flags);

        const plan = await stack.declare("", { name }).ok("preview");
        expect(plan).toMatch(/1\. start the cluster on my-control-plane-2-\S+-0 \(new\)\n\s+2\. add [^]* 7\. promote /);
        expect(stack.nodeFolders()).toEqual([]);

        const first = await up("");
        expect(first).toMatchObject({ version: "3.6.17", members: { length: 3 } });
        expect(stack.transcript).toMatch(/step 7 of 7: promote /);
        expect(await refusalOf(first.clientUrls[0], { caCert: first.caCert })).toMatch(/ALERT_CERTIFICATE_REQUIRED/);
        const witness = stack.witness(first);

        for (const [size, counts] of [
            [5, [3, 4, 5]],
            [3, [5, 4, 3]],
            [1, [3, 2, 1]],
            [3, [1, 2, 3]],
        ] as const) {
            const { members } = await up(`size: ${size}`);
            expect(members).toHaveLength(size);
            expect(members[0]).toEqual(first.members[0]);
            expect(counts).toEqual(expect.arrayContaining([...new Set(witness.takeVoterCounts())]));
        }

        const old = await stack.outputs();
        stack.platform = stack.local("second");
        expect(await stack.declare("", { name }).ok("preview")).toMatch(
            /move leadership to [^]*At its weakest the cluster tolerates 1 failure/,
        );
        const replaced = await up("");
        expect(names(replaced).filter((member) => names(old).includes(member))).toEqual([]);
        expect(new Set(witness.takeVoterCounts())).toEqual(new Set([3, 4]));

        const replace = `replace: ["${replaced.members[1].name}"]`;
        const chosen = await up(replace, "--refresh");
        expect(names(chosen).map((member) => names(replaced).includes(member))).toEqual([true, false, true]);
        expect(await stack.ok("preview", "--expect-no-changes")).toContain(
            `\`replace\` names ${replaced.members[1].name}`,
        );

        const [stopped, wiped] = chosen.members;
        witness.outageExpected = true;
        await stack.kill(stopped);
        await stack.kill(wiped);
        rmSync(join(stack.folderOf(wiped), "data"), { recursive: true });
        expect(await stack.ok("refresh", "--yes", "--skip-preview")).toContain(`${wiped.name}: stopped, no data`);
        const healed = await up(replace);
        expect(healed.members.map(({ id }, index) => id === chosen.members[index].id)).toEqual([true, false, true]);
        expect(healed.clientUrls).toEqual(chosen.clientUrls);
        expect(healed.clusterId).toBe(first.clusterId);
        await witness.verify(healed.clientUrls);

        const reservations = stack.resources(":LocalNode").map(({ outputs }) => outputs.reservation);
        expect(reservations.filter(existsSync)).toHaveLength(3);
        expect(await stack.destroy("--refresh")).toMatch(
            /1 of 4: take a snapshot [^]*2 of 4: remove [^]*3 of 4: remove [^]*4 of 4: stop /,
        );
        expect(reservations.filter(existsSync)).toEqual([]);
    },
);
