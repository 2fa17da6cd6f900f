import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reservePorts } from "../../drivers/local/ports";
import { blocksOf } from "../support/docs";
import { killEtcdUnder } from "../support/system/processes";
import { Stack, UP } from "../support/stack";

test("the manual's own platform grows, heals a lost disk and is destroyed, with no write lost", async (context) => {
    const stack = await Stack.create(context);
    for (const { file, code } of blocksOf("docs/platforms/own-platform.md")) stack.write(file!, code);
    const reserved = await Promise.all([0, 1, 2].map(() => reservePorts("127.0.0.1", "own")));
    const ports = reserved.map(({ ports }) => ports.client);
    const up = async (size: number) => {
        await stack.ok("config", "set", "ports", JSON.stringify(ports.slice(0, size)));
        await stack.ok(...UP);
        const outputs = await stack.outputs();
        await stack.expectListed(outputs);
        expect(stack.pids()).toHaveLength(size);
        return outputs;
    };

    const witness = stack.witness(await up(1));
    const grown = await up(3);
    const home = join(stack.folder, "nodes", String(ports[1]));
    await killEtcdUnder(home);
    rmSync(join(home, "data"), { recursive: true });
    const healed = await up(3);
    expect(healed.members.map(({ id }, slot) => id === grown.members[slot].id)).toEqual([true, false, true]);
    await witness.verify(healed.clientUrls);
    await stack.destroy();
    expect(readdirSync(join(stack.folder, "nodes"))).toEqual([]);
});
