import { expect, test } from "vitest";
import { LeaseLengths } from "../../../keeper/backups/lease-lengths";
import type { Lookout } from "../../../keeper/lookout";

test("a length that no member told is owed until a segment with it has been saved", async () => {
    let answers = false;
    const voter = { keys: { ttlOf: async () => 900 } };
    const ask = async (use: (...args: unknown[]) => unknown) => (answers ? use(undefined, voter) : undefined);
    const lengths = new LeaseLengths({ ask } as unknown as Lookout);
    expect(await lengths.of(["1"])).toEqual({});
    lengths.wereSaved();

    answers = true;
    expect(await lengths.of([])).toEqual({ 1: 900 });
    // That upload has failed.
    expect(await lengths.of([])).toEqual({ 1: 900 });
    lengths.wereSaved();
    expect(await lengths.of([])).toEqual({});
});
