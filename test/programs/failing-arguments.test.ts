import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test.for([
    ["cluster", "version settings"],
    ["local", "dataDir mirror"],
    ["hosts", "user ports dataDir unit"],
    ["host", "address listen"],
    ["ec2", "subnetIds tags unit mirror"],
    ["kubernetes", "namespace resources affinity podSpec"],
])("an async function that throws in an argument of %s does not take all memory", async ([place, names]) => {
    const program = [process.execPath, join(import.meta.dirname, "failing-arguments.cjs"), place, ...names.split(" ")];
    const { stdout } = await promisify(execFile)("sh", ["-c", 'ulimit -d 1500000; exec "$@"', "sh", ...program]);
    expect(stdout.trim().split("\n")).toEqual(names.split(" "));
});
