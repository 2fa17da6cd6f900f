import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { checkClusterArgs } from "../../../components/cluster/inputs";
import { local } from "../../../components/platforms/local";
import { slugOf } from "../../../components/names";
import { checkRole, checkUser } from "../../../spec/parts/access";
import { UNKNOWN } from "../../../spec/unknown";
import { withDefaults } from "../../../etcd/config/defaults";
import { parseArguments, parseOpenState } from "../../../spec/arguments";

const PLAIN_ADOPTION = { endpoints: ["http://old:2379"], clusterId: "1" };

describe("an argument that is wrong is named, with its cure", () => {
    test.for<[object, string]>([
        [{ size: 0 }, "`size` is 0. Pass a whole number from 1 to 9"],
        [{ size: 2.5 }, "`size` is 2.5."],
        [{ size: 10 }, "`size` is 10."],
        [{ size: NaN }, "`size` is NaN."],
        [{ size: pulumi.output(3) }, "`size` decides which resources exist"],
        [{ siez: 3 }, "Did you mean `size`?"],
        [{ platform: local }, "`platform` is not a platform"],
        [{ replace: "main-0-x7kq" }, "Pass a list of names"],
        [{ replace: ["main-0"] }, "Pass a list of names"],
        [{ version: "3.6" }, "all three numbers"],
        [{ version: 3.6 }, "all three numbers"],
        [{ version: "latest" }, "not an etcd release"],
        [{ version: "3.6.17/../x" }, "not an etcd release"],
        [{ version: "3.4.37" }, "the oldest that this package runs is 3.5.11"],
        [{ version: "4.0.0" }, "upgrade pulumi-etcd-cluster"],
        [{ downgradeTo: 3.6 }, "Pass the minor of `version` as text"],
        [{ downgradeTo: true }, "`downgradeTo` is true."],
        [{ auth: "yes" }, '`auth` is "yes". Pass true or false'],
        [{ auth: true, tls: false }, "`auth` needs TLS"],
        [{ certificates: { lifetime: "1h" }, tls: false }, "`certificates` needs TLS"],
        [{ login: "password" }, "only auth keeps anyone out"],
        [{ login: "token" }, 'Pass "certificate" or "password"'],
        [{ login: pulumi.output("password"), auth: true }, "`login` decides which resources exist"],
        [{ rotatePasswords: { root: "1" } }, '`rotatePasswords` needs `login: "password"`'],
        [{ login: "password", auth: true, certificates: { revoke: ["01"] } }, "Use `rotatePasswords`"],
        [{ tls: false, adopt: { ...PLAIN_ADOPTION, password: "x" } }, 'set `login: "password"`'],
        [{ tls: false, adopt: { ...PLAIN_ADOPTION, through: {} } }, "Pass either `kubernetes` or `ssh`"],
        [{ tls: false, adopt: { ...PLAIN_ADOPTION, peerName: "peer" } }, "`adopt.peerName` needs TLS"],
        [{ certificates: { revoke: ["not hex"] } }, "Pass a serial number in hex"],
        [{ certificates: { revoke: [4096] } }, "`certificates.revoke[0]`"],
        [{ certificates: { keyType: "rsa" } }, '"rsa-2048"'],
        [{ certificates: { authorities: [{ name: "a", command: "sign it" }] } }, "Pass a list"],
        [{ certificates: { authorities: [{ name: "a", command: [] }] } }, "has no program"],
        [
            { certificates: { authorities: [{ name: "a", vault: { address: "https://vault" } }] } },
            "vault.role` is missing",
        ],
        [{ defragmentAboveMiB: 0 }, "Pass a number from 1 up"],
        [{ certificates: { lifetime: "1y" } }, '`certificates.lifetime` is "1y". Pass a duration'],
        [{ certificates: { lifetime: "5s" } }, 'from "20s"'],
        [{ certificates: { serverNames: "a.example" } }, "Pass a list"],
        [{ certificates: { serverNames: ["https://a.example"] } }, "with no scheme or port"],
        [{ certificates: { serverNames: ["a.example:2379"] } }, "with no scheme or port"],
        [{ settings: ["a"] }, "Pass an object"],
        [{ settings: { "data-dir": "/x" } }, '"data-dir", which the package owns'],
        [{ settings: { "initial-cluster-state": "new" } }, "which the package owns"],
        [{ settings: { "force-new-cluster": true } }, "which the package owns"],
        [{ settings: { "strict-reconfig-check": false } }, "which the package owns"],
        [{ settings: { "max-learners": 1 } }, "which the package owns"],
        [{ settings: { quotaBackendBytes: 1 } }, 'Did you mean "quota-backend-bytes"?'],
        [{ settings: { "--snapshot-count": 1 } }, 'Did you mean "snapshot-count"?'],
        [{ settings: { constructor: 1 } }, "does not know"],
        [{ settings: { "quota-backend-bytes": "8GB" } }, "Pass a whole number"],
        [{ settings: { "log-level": "loud" } }, 'one of "debug"'],
        [{ settings: { "election-timeout": 100 } }, "from 5 heartbeats"],
        [{ settings: { "auto-compaction-retention": "1 day" } }, 'a duration such as "30m"'],
        [{ version: "3.6.17", settings: { "feature-gates": "LeaseCheckpont=true" } }, '"LeaseCheckpoint=true"'],
        [
            { version: "3.7.4", settings: { "experimental-corrupt-check-time": "5m" } },
            'Did you mean "corrupt-check-time"?',
        ],
        [{ settings: { "max-txn-ops": 0 } }, "would refuse the package's own calls. Pass 1 or more"],
        [{ settings: { "max-request-bytes": 100 } }, "Pass 32768 or more"],
        [{ settings: { "max-concurrent-streams": 1 } }, "Pass 4 or more"],
        [{ settings: { "quota-backend-bytes": 8 } }, "Pass 1048576 or more"],
        [{ pruneAfter: 30 }, "`pruneAfter` is 30. Pass a duration above zero"],
        [{ timeouts: { join: 60 } }, "`timeouts.join` is 60. Pass a duration above zero with its unit"],
        [{ timeouts: { joins: "1m" } }, "Did you mean `join`?"],
    ])("%j", ([args, error]) => {
        expect(() => checkClusterArgs(args)).toThrow(error);
    });

    test("by local() too", () => {
        expect(() => local({ datadir: "x" } as object)).toThrow("Did you mean `dataDir`?");
    });
});

describe("a release", () => {
    test("is spelt one way", () => {
        const one = parseOpenState({
            version: "v3.6.17",
            settings: { "snapshot-count": "10", "corrupt-check-time": "1m" },
        });
        const other = parseOpenState({
            settings: { "corrupt-check-time": "60s", "snapshot-count": 10, "log-level": undefined },
        });
        expect(JSON.stringify(one)).toBe(JSON.stringify(other));
        expect(one.settings).toEqual({ "corrupt-check-time": 60e9, "snapshot-count": 10 });
    });

    test("keeps the last version until one is given", () => {
        expect(parseOpenState({}, "3.5.36").version).toBe("3.5.36");
        expect(parseOpenState({ version: "3.6.1" }, "3.5.36").version).toBe("3.6.1");
    });

    test("is checked as far as it is known", () => {
        expect(parseOpenState({ version: UNKNOWN, settings: UNKNOWN, timeouts: { join: UNKNOWN } }).version).toBe(
            UNKNOWN,
        );
        expect(() => parseOpenState({ settings: { "snapshot-cuont": UNKNOWN } })).toThrow('"snapshot-count"');
    });
});

test.for(["main", "Prod_EU.1", "", "---", "9 lives", "名前", "a".repeat(39) + "-b", "$(reboot)\n"])(
    "%j gives a DNS label",
    (name) => {
        expect(slugOf(name)).toMatch(/^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$/);
    },
);

const KEY = "-----BEGIN PRIVATE KEY-----";

test.for<[object, string]>([
    [{ serverName: [] }, "Did you mean `serverNames`?"],
    [pulumi.output({}), "`certificates` decides"],
    [{ authorities: [] }, "is empty"],
    [{ authorities: ["a", "a"] }, 'two called "a"'],
    [{ authorities: [KEY] }, "is PEM. Pass `{ name, cert, key }`"],
    [{ authorities: { name: "a", key: KEY } }, "is not a list"],
    [{ authorities: [[{ name: "a", key: KEY }]] }, "Pass"],
    [{ authorities: [{ name: "a", key: KEY }] }, "`certificates.authorities[0].cert` is missing"],
    [{ authorities: [{ name: "a", cert: "", key: Buffer.from(KEY) }] }, "is not text"],
])("`certificates` of the wrong shape are refused, and no key is quoted (%#)", ([given, cure]) => {
    expect(() => checkClusterArgs({ certificates: given })).toThrow(cure);
    expect(() => checkClusterArgs({ certificates: given })).not.toThrow(KEY);
});

test("a user or a role that would lock the package out, or that etcd would take wrongly, is refused", () => {
    const role =
        (...permissions: unknown[]) =>
        () =>
            checkRole({ name: "app", permissions });
    expect(() => checkUser({ name: "root", roles: [] })).toThrow("the package manages the cluster as");
    expect(() => checkUser({ name: "client", roles: [] })).toThrow("`clientCert`");
    expect(() => checkUser({ name: "", roles: [] })).toThrow("Pass a name");
    expect(() => checkUser({ name: "app", roles: ["urn:pulumi:a::b::c::d"] })).toThrow("Pass its `name` output");
    expect(() => checkUser({ name: "app", roles: [], password: 1234 })).toThrow(/^`password` is a number\D*$/);
    expect(() => checkUser({ name: "app", roles: "app" })).toThrow("Pass a list");
    expect(() => checkUser({ name: "app", roles: [], password: "é".repeat(40) })).toThrow(/^[^é]*72 bytes/);
    expect(() => checkRole({ name: "root", permissions: [] })).toThrow("etcd's own role");
    expect(role({ prefix: "a" })).toThrow("an `access` of");
    expect(role({ prefix: "a", key: "a", access: "read" })).toThrow("a `prefix` or a `key`");
    expect(role({ prefix: "a", access: "read" }, { prefix: "a", access: "write" })).toThrow('"readwrite" for both');
    expect(role({ prefix: "", access: "read" }, { key: UNKNOWN, access: UNKNOWN }, UNKNOWN)).not.toThrow();
});

test("a default gives way to the user's word on its subject, in any spelling", () => {
    const on36 = (settings: object) => withDefaults({ ...settings }, "3.6.17");
    expect(on36({ "auto-compaction-mode": "revision" })).not.toHaveProperty("auto-compaction-retention");
    expect(on36({ "auto-compaction-retention": "0" })).toMatchObject({ "auto-compaction-retention": "0" });
    expect(on36({ "feature-gates": "LeaseCheckpoint=true" })["feature-gates"]).toBe(
        "LeaseCheckpoint=true,CompactHashCheck=true",
    );
    expect(on36({ "feature-gates": "CompactHashCheck=false" })["feature-gates"]).toBe("CompactHashCheck=false");
    expect(on36({ "experimental-compact-hash-check-enabled": false })).not.toHaveProperty("feature-gates");
});

const s3 = { bucket: "backups" };
const adopt = { endpoints: ["https://a:2379"], clusterId: "f00", ca: { cert: "c", key: KEY } };

test.for<[object, string]>([
    [{ backup: {} }, "Pass either `directory` or `s3`"],
    [{ backup: { directory: "s3://backups" } }, "or use `s3`"],
    [{ backup: { directory: "x", keep: 0 } }, "`backup.keep` is 0"],
    [{ backup: { directory: "x", retain: [{ every: "1h", for: "1d" }] } }, "Pass `backup.every` too"],
    [{ backup: { directory: "x", every: "1h", retain: [{ every: "1d", for: "1h" }] } }, "Swap them"],
    [{ restore: { id: "1" } }, "Pass it, or `restore.at`"],
    [{ backup: "false" }, "getBoolean"],
    [{ backup: { s3, every: "7m" } }, "minutes that divide an hour"],
    [{ backup: { s3, every: "1h" } }, "pass a `region` or an `endpoint`"],
    [{ backup: { s3: { bucket: "s3://backups" } } }, "a bucket's name alone"],
    [{ backup: { s3: { ...s3, secretAccessKey: KEY } } }, "half of a key"],
    [{ backup: { s3: { ...s3, endpoint: `https://me:${KEY}@a` } } }, "has a login in it"],
    [{ restore: { from: "https://a/b.db" } }, "a file's path, or s3://bucket/key"],
    [{ restore: "b.db" }, "an object with any of from, at"],
    [{ recover: true }, "a name for this recovery"],
    [{ adopt: { ...adopt, clusterId: 1.4e19 } }, "the id as text"],
    [{ adopt: { ...adopt, ca: undefined } }, "`adopt.ca` and `tls` disagree"],
    [{ adopt: { ...adopt, ca: KEY } }, "is PEM. Pass `{ cert, key }`"],
    [{ adopt: { ...adopt, endpoints: ["http://a:2379"] } }, "each beginning with https://"],
])("a wrong `backup`, `restore`, `recover` or `adopt` is refused, and no key is quoted (%#)", ([given, cure]) => {
    expect(() => parseArguments(given)).toThrow(cure);
    expect(() => parseArguments(given)).not.toThrow(KEY);
});

test("the key of a restore never changes, or an upgrade of the package would run it again", () => {
    const keyOf = (restore: { from: string; id?: string }) => parseArguments({ restore }).restore?.key;
    expect(keyOf({ from: "a.db" })).toMatchInlineSnapshot(`"restore:1cb6f5d4e431ef6a"`);
    expect(keyOf({ from: "a.db", id: "2" })).not.toBe(keyOf({ from: "a.db" }));
});

test("a serial number is the same as openssl, Vault and Node print it", () => {
    const revoke = [
        "0A1B2C",
        "serial=0A1B2C\r\n",
        "0a:1b:2c",
        "00:0A:1B:2C",
        "0a-1b-2c",
        "0xa1b2c",
        " Serial Number: 0a:1b:2c ",
    ];
    expect(parseOpenState({ options: { revoke } }).options).toMatchObject({ revoke: ["0a1b2c"] });
});

test("`cipher-suites` must fit the kind of key, and `bcrypt-cost` the package's logins", () => {
    const settings = { "cipher-suites": ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"], "bcrypt-cost": 13 };
    expect(() => parseOpenState({ settings })).not.toThrow();
    expect(() => parseOpenState({ settings, options: { keyType: "rsa-2048" } })).toThrow("Members have RSA keys");
    expect(() => parseOpenState({ settings, options: { login: "password", auth: true } })).toThrow("pass at most 12");
    const partly = {
        settings: { ...settings, "snapshot-count": UNKNOWN },
        options: { keyType: "rsa-2048", auth: UNKNOWN },
    };
    expect(() => parseOpenState(partly)).toThrow("Members have RSA keys");
});
