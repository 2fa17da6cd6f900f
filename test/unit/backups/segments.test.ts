import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { chainOf, reachOf } from "../../../backups/changes/chain";
import { changesTextOf, decode, encode, lineOf, parseSegmentName } from "../../../backups/changes/segment";
import { Timeline } from "../../../keeper/backups/timeline";
import { Random } from "../../simulation/random";
import { codeUnder } from "../../support/docs";

const CLUSTER = "cdf818194e3a8c32";
/** Format 1. Later releases must read this very text. */
const STORED = `{"pulumi-etcd-cluster":"changes","format":1,"cluster_id":"${CLUSTER}","first":48213,"last":48213,"leases":{"7587891":30}}
{"revision":48213,"after":"2027-01-14T09:30:00.250Z","by":"2027-01-14T09:30:00.871Z","changes":[{"type":"put","key":"L2E=","value":"MQ==","create_revision":9,"version":4,"lease":"7587891"},{"type":"delete","key":"L2I="}]}
`;

function read(text: string, last = "48213") {
    const stored = gzipSync(text);
    const sum = createHash("sha256").update(stored).digest("hex").slice(0, 16);
    return decode(parseSegmentName(`00000000000${last}-20270114T093001250Z-1-${sum}.jsonl.gz`)!, stored, CLUSTER);
}

test("a segment is written and read as the manual shows it", async () => {
    const put = {
        key: Buffer.from("/a"),
        value: Buffer.from("1"),
        lease: "7587891",
        createRevision: 9,
        modRevision: 48213,
        version: 4,
    };
    const events = [
        { ...put, isDelete: false },
        { ...put, key: Buffer.from("/b"), isDelete: true },
    ];
    const line = lineOf(
        48213,
        { after: Date.parse("2027-01-14T09:30:00.250Z"), by: Date.parse("2027-01-14T09:30:00.871Z") },
        events.map((event) => changesTextOf([event])),
    );
    const { stored } = await encode(
        { first: 48213, last: 48213, until: 0, leases: { 7587891: 30 }, lines: [line] },
        CLUSTER,
        undefined,
    );
    expect([
        String(gunzipSync(stored)),
        ...codeUnder("docs/continuous-backup.md", "The format of segments", "json"),
    ]).toEqual([STORED, STORED]);
    expect(await read(STORED)).toEqual({ leases: { 7587891: 30 }, revisions: [JSON.parse(line)] });
});

test("a segment of a newer format, of another cluster or under another name is refused", async () => {
    await expect(read(STORED.replace('"format":1', '"format":2'))).rejects.toThrow("newer pulumi-etcd-cluster");
    await expect(read(STORED.replace(CLUSTER, "1"))).rejects.toThrow("does not hold what its name says");
    await expect(read(STORED, "48214")).rejects.toThrow("does not hold what its name says");
});

test("a chain of overlapping segments has each revision once, or names a gap that is one", () => {
    const random = new Random(1);
    for (let round = 0; round < 3000; round++) {
        const segments = Array.from({ length: random.below(12) }, () => {
            const first = 1 + random.below(20);
            return { name: "", until: 0, first, last: first - 1 + random.below(10) };
        });
        const has = (revision: number) => segments.some(({ first, last }) => first <= revision && revision <= last);
        const [first, last] = [1 + random.below(10), 8 + random.below(15)];
        const downwards = (top: number, bottom: number) =>
            Array.from({ length: Math.max(0, top - bottom + 1) }, (_, index) => top - index);
        const { links, gap } = chainOf(segments, { first, last });
        const missing = downwards(last, first).find((revision) => !has(revision));
        expect(gap?.last).toBe(missing);
        expect(gap ? downwards(gap.last, gap.first).filter(has) : []).toEqual([]);
        expect(links.flatMap((link) => downwards(link.last, link.first))).toEqual(
            downwards(last, missing ? missing + 1 : first),
        );
        expect(reachOf(segments, first - 1) >= last).toBe(!gap);
    }
});

test("each revision was written between its two times, however late it arrives", () => {
    const [random, timeline, writtenAt] = [new Random(2), new Timeline(), [0]];
    let arrived = 0;
    for (let now = 1; now < 5000; now++) {
        if (random.chance(0.3)) writtenAt.push(now - 0.5);
        if (random.chance(0.1)) timeline.add({ revision: writtenAt.length - 1, askedAt: now - 1, answeredAt: now });
        for (let count = random.chance(0.05) ? 20 : 0; count > 0 && arrived + 1 < writtenAt.length; count--) {
            const { after, by } = timeline.boundsOf(++arrived, now);
            expect(after < writtenAt[arrived] && writtenAt[arrived] <= by).toBe(true);
            expect(timeline.completeUntil(arrived)).toBeLessThan(writtenAt[arrived + 1] ?? now);
            if (random.chance(0.2)) timeline.forgetUpTo(arrived);
        }
    }
    expect(arrived).toBeGreaterThan(1000);
});
