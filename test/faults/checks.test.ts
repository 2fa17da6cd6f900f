// That the campaign looks everywhere, and would notice.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../support/system/scratch";
import { JournaledDisk, MemoryDisk } from "./bed/disk";
import { FAULTS } from "./faults";
import { violationsIn, type Operation } from "./oracle/history";
import { KitOperator } from "./kit/operator";
import { PulumiOperator } from "./operators/pulumi";
import { ScriptOperator } from "./operators/script";
import { at, BY_CHANCE, END, KIT_ACTIONS, PACKAGE_ACTIONS, pointsOf, SCRIPT_ACTIONS } from "./points";
import { Trial } from "./trial";

describe.for([
    { name: "the package", operator: PulumiOperator, actions: PACKAGE_ACTIONS },
    { name: "the kit", operator: KitOperator, actions: KIT_ACTIONS },
    { name: "the script", operator: ScriptOperator, actions: SCRIPT_ACTIONS },
])("with no fault, $name", ({ operator, actions }) => {
    test.concurrent.for(Object.keys(actions))(
        "has no violation and no unlisted point in %s",
        async (operation, context) => {
            const trial = await Trial.create(context, await operator.create(context), operation, 0);
            expect(await trial.play()).toEqual([]);
            expect(trial.notes).toEqual([
                "a run ended with 0",
                ...(operation === "destroy" ? ["its data is given up"] : []),
            ]);
            const certain = (points: string[]) =>
                new Set(points.filter((point) => point !== END && !BY_CHANCE.test(point)));
            expect(certain(trial.points)).toEqual(certain(pointsOf(actions[operation])));
        },
    );
});

test("a power cut keeps what was synced, and nothing else", async (context) => {
    const folder = join(scratchFolder(context), "disk");
    const disk = new JournaledDisk(folder);
    context.onTestFinished(() => disk.unmount());
    writeFileSync(join(folder, "file"), "synced", { flush: true });
    writeFileSync(join(folder, "file"), ", and more", { flag: "a" });
    await disk.cutPower(async () => {});
    expect(readFileSync(join(folder, "file"), "utf8")).toBe("synced");
});

test.for([MemoryDisk, JournaledDisk])("a $name is filled while something writes to it", async (Kind, context) => {
    const disk = join(scratchFolder(context), "disk");
    const mounted = new Kind(disk);
    context.onTestFinished(() => mounted.unmount());
    const writer = spawn("sh", ["-c", "echo; exec head -c 256M /dev/zero >log"], { cwd: disk });
    const ended = once(writer, "close");
    await once(writer.stdout, "data");
    const makeRoom = await mounted.fill();
    await ended;
    const write = () => writeFileSync(join(disk, "more"), Buffer.alloc(2 ** 20));
    expect(write).toThrow("ENOSPC");
    makeRoom();
    expect(write).not.toThrow();
});

describe.concurrent("the checks can fail", () => {
    test.for([
        ["no gate", "grow", "kill the joiner", "before promote/check-learner", "was promoted while it was dead"],
        ["no guard", "replace", "--continue-on-error", "never", "was deleted"],
        ["no learner", "grow", "kill the joiner", "never", "was added as a voter"],
    ])("with %s", async ([mutant, operation, fault, point, violation], context) => {
        const trial = await Trial.create(context, await PulumiOperator.create(context), operation, 0);
        trial.operator.env.MUTANT = mutant;
        expect((await trial.play({ fault: FAULTS[fault], target: at(point) })).join()).toContain(violation);
    });

    test("on a stale read, a lost write and a second cluster", () => {
        const call = (began: number, rest: Omit<Operation, "began">) => ({
            began,
            ended: began + 1,
            clusterId: "a",
            ...rest,
        });
        const written = [
            call(1, { kind: "write", value: "x" }),
            call(3, { kind: "swap", expected: "x", value: "y", found: "x" }),
        ];
        const read = (began: number, found: string, clusterId = "a") => call(began, { kind: "read", found, clusterId });
        expect(violationsIn([...written, read(5, "y")], 0)).toEqual([]);
        expect(violationsIn([...written, { kind: "write", value: "z", began: 2 }, read(5, "z")], 0)).toEqual([]);
        for (const found of ["x", ""])
            expect(violationsIn([...written, read(5, found)], 0).join()).toContain("not linearizable");
        expect(violationsIn([...written, read(5, "", "b")], 1)).toEqual([]);
        expect(violationsIn([...written, read(5, "", "b")], 0)).toEqual(["2 clusters answered"]);
        expect(violationsIn([...written, read(5, "", "b"), read(7, "y")], 1)).toEqual([
            "two clusters answered at once",
        ]);
    });
});
