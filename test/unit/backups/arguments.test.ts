import { expect, test } from "vitest";
import { parse } from "../../../spec/checks";
import { backup } from "../../../spec/parts/backup";

const s3 = { bucket: "backups", endpoint: "https://s3.test", accessKeyId: "a", secretAccessKey: "b" };
const read = (given: object) => parse(backup, given, "backup");

test('`every: "1d"` is `"24h"`, and a longer period is refused', () => {
    expect(read({ s3, every: "1d" })).toEqual(read({ s3, every: "24h" }));
    expect(() => read({ s3, every: "2d" })).toThrow("hours that divide a day");
});

test("`forcePathStyle: false` is refused where the bucket cannot go into the host name", () => {
    expect(read({ s3: { ...s3, forcePathStyle: false } })?.s3?.forcePathStyle).toBe(false);
    for (const change of [
        { bucket: "a.b" },
        { bucket: "Backups" },
        { endpoint: "http://127.0.0.1:9000" },
        { endpoint: "http://[::1]" },
    ])
        expect(() => read({ s3: { ...s3, ...change, forcePathStyle: false } })).toThrow(
            "puts the bucket into the host name",
        );
});

test("a gap in `retain` is named at once, and not found when pruning", () => {
    expect(() => read({ s3, retain: [undefined] })).toThrow("`backup.retain` has nothing at index 0");
});
