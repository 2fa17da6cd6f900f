import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { digestOf } from "../../base/json";
import { until } from "../../base/until";

// Tickets and states hold digests of these shapes. A change would restart members, or repeat a restore.
test.for<[string, object]>([
    ["44136fa355b3678a", {}],
    [
        "e8bb0408795ef697",
        { "snapshot-count": 5000, "log-level": "warn", "cipher-suites": ["b", "a"], "enable-pprof": true },
    ],
    ["bd372b58a65373ea", { lifetimeMs: 94608000000, serverNames: ["é.example"] }],
    ["d30d80bece576907", { serverNames: [], lifetimeMs: 1, names: ["a"], authorities: ["initial", "next"] }],
    ["6b182767f361cc76", { resolverPrefix: "/p", resolverTtlSeconds: undefined }],
    ["d3cbd7475984a8cb", { from: "s3://b/k", id: undefined }],
    ["38f74c6a01b3f2b4", { serialNumbers: ["01", "02"] }],
    ["d6e62753b8541dd5", { 10: 1, 9: 2, a: 3 }],
])("the digest %s is what earlier releases stored", ([digest, values]) => {
    expect(digestOf(values)).toBe(digest);
});

test.for([true, false])("a check that outlasts the deadline is awaited, and its answer counts: %s", async (answer) => {
    let checks = 0;
    expect(await until(() => (checks++, sleep(20, answer)), 1, 1)).toBe(answer);
    expect(checks).toBe(1);
});
