import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { checkClusterArgs } from "../../components/check-args";
import { local } from "../../components/local";
import { slugOf } from "../../components/names";
import { checkRelease } from "../../dynamic-providers/release";
import { UNKNOWN } from "../../dynamic-providers/unknown";

describe("an argument that is wrong is named, with its cure", () => {
    test.for<[object, string]>([
        [{ size: 0 }, "`size` is 0. Give a whole number from 1 to 9"],
        [{ size: 2.5 }, "`size` is 2.5."],
        [{ size: 10 }, "`size` is 10."],
        [{ size: NaN }, "`size` is NaN."],
        [{ size: "3" }, '`size` is "3".'],
        [{ size: pulumi.output(3) }, "`size` decides which resources exist"],
        [{ siez: 3 }, "Did you mean `size`?"],
        [{ tls: "false" }, "Give true or false"],
        [{ platform: local }, "`platform` is not a platform"],
        [{ replace: "main-0-x7kq" }, "Give a list of names"],
        [{ replace: ["main-0"] }, "Give a list of names"],
        [{ version: "3.6" }, "Give all three numbers"],
        [{ version: 3.6 }, "Give all three numbers"],
        [{ version: "latest" }, "not an etcd release"],
        [{ version: "3.6.17/../x" }, "not an etcd release"],
        [{ version: "3.4.37" }, "the oldest that this package runs is 3.5.11"],
        [{ version: "4.0.0" }, "upgrade pulumi-etcd-cluster"],
        [{ settings: ["a"] }, "Give it an object"],
        [{ settings: { "data-dir": "/x" } }, '"data-dir", which the package owns'],
        [{ settings: { "initial-cluster-state": "new" } }, "which the package owns"],
        [{ settings: { "force-new-cluster": true } }, "which the package owns"],
        [{ settings: { "strict-reconfig-check": false } }, "which the package owns"],
        [{ settings: { "max-learners": 1 } }, "which the package owns"],
        [{ settings: { quotaBackendBytes: 1 } }, 'Did you mean "quota-backend-bytes"?'],
        [{ settings: { "--snapshot-count": 1 } }, 'Did you mean "snapshot-count"?'],
        [{ settings: { constructor: 1 } }, "does not know"],
        [{ settings: { "quota-backend-bytes": "8GB" } }, "Give it a whole number"],
        [{ settings: { "log-level": "loud" } }, 'one of "debug"'],
        [{ settings: { "election-timeout": 100 } }, "from 5 heartbeats"],
        [{ settings: { "auto-compaction-retention": "1 day" } }, 'a duration such as "30m"'],
        [{ version: "3.6.17", settings: { "feature-gates": "LeaseCheckpont=true" } }, '"LeaseCheckpoint=true"'],
        [
            { version: "3.7.4", settings: { "experimental-corrupt-check-time": "5m" } },
            'Did you mean "corrupt-check-time"?',
        ],
        [{ timeouts: { join: 60 } }, "`timeouts.join` is 60. Give a duration above zero with its unit"],
        [{ timeouts: { joins: "1m" } }, 'Did you mean "join"?'],
    ])("%j", ([args, error]) => {
        expect(() => checkClusterArgs(args)).toThrow(error);
    });

    test("by local() too", () => {
        expect(() => local({ datadir: "x" } as object)).toThrow("Did you mean `dataDir`?");
    });
});

describe("a release", () => {
    test("is spelt one way", () => {
        const one = checkRelease({
            version: "v3.6.17",
            settings: { "snapshot-count": "10", "corrupt-check-time": "1m" },
        });
        const other = checkRelease({
            settings: { "corrupt-check-time": "60s", "snapshot-count": 10, "log-level": undefined },
        });
        expect(JSON.stringify(one)).toBe(JSON.stringify(other));
        expect(one.settings).toEqual({ "corrupt-check-time": 60e9, "snapshot-count": 10 });
    });

    test("keeps the last version until one is given", () => {
        expect(checkRelease({}, "3.5.36").version).toBe("3.5.36");
        expect(checkRelease({ version: "3.6.1" }, "3.5.36").version).toBe("3.6.1");
    });

    test("is checked as far as it is known", () => {
        expect(checkRelease({ version: UNKNOWN, settings: UNKNOWN, timeouts: { join: UNKNOWN } }).version).toBe(
            UNKNOWN,
        );
        expect(() => checkRelease({ settings: { "snapshot-cuont": UNKNOWN } })).toThrow('"snapshot-count"');
    });
});

test.for(["main", "Prod_EU.1", "", "---", "9 lives", "名前", "a".repeat(39) + "-b", "$(reboot)\n"])(
    "%j gives a DNS label",
    (name) => {
        expect(slugOf(name)).toMatch(/^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$/);
    },
);
