import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { handMadeCluster } from "../support/hand-made";
import { ROOT } from "../support/stack";

const PROGRAM = `
const { inheritanceOf } = require("./dist/dynamic-providers/cluster/inheritance");
inheritanceOf(JSON.parse(require("node:fs").readFileSync(0, "utf8")), {}).then(({ version }) => console.log(version));
`;

test("the newest Node reaches a cluster to adopt by its address, with no deprecation", async (context) => {
    const { endpoints, clusterId, ca } = await handMadeCluster(context, "3.5.36", {}, { size: 1 });
    const options = { cwd: ROOT, input: JSON.stringify({ endpoints, clusterId, ca }), encoding: "utf8" } as const;
    const node = join(process.env.NEWEST_NODE!, "node");
    expect(execFileSync(node, ["--throw-deprecation", "-e", PROGRAM], options)).toBe("3.5.36\n");
});
