import { expect, test } from "vitest";
import { checkClusterArgs } from "../../../components/cluster/inputs";
import { hosts } from "../../../components/platforms/hosts/platform";

const cluster = (args: object) => () => checkClusterArgs(args);
const host = (more: object) => () => hosts({ hosts: [{ name: "a", address: "a.test", ...more }] });

test.for<[string, () => unknown, string]>([
    ["storageClass", cluster({ backup: { s3: { bucket: "b-1", storageClass: "k" } } }), "It takes `bucket`, `prefix`,"],
    ["rack", host({ rack: "a" }), "It takes `port`,"],
    ["proxy", cluster({ settings: { proxy: "off" } }), "no member is a v2 proxy"],
    ["proxy-dial-timeout", cluster({ settings: { "proxy-dial-timeout": 1000 } }), "no member is a v2 proxy"],
    ["experimental-speed", cluster({ settings: { "experimental-speed": 1 } }), "`etcd --help`"],
    ["Fast=true", cluster({ settings: { "feature-gates": "Fast=true" } }), "The gates are AllAlpha,"],
    ["stop", cluster({ timeouts: { stop: "1m" } }), "It takes `join`,"],
])("%s is near no known name, so none is suggested", ([name, check, said]) => {
    expect(check).toThrow(name);
    expect(check).toThrow(said);
    expect(check).not.toThrow("Did you mean");
});

test.for<[() => unknown, string]>([
    [cluster({ szie: 3 }), "`size`"],
    [cluster({ backups: {} }), "`backup`"],
    [host({ host_key: "k" }), "`hostKey`"],
    [host({ adress: "a" }), "`address`"],
    [cluster({ settings: { ETCD_QUOTA_BACKEND_BYTES: 1 } }), '"quota-backend-bytes"'],
    [cluster({ settings: { "auto-compact-retention": 1 } }), '"auto-compaction-retention"'],
])("a slip of the hand gets its suggestion (%#)", ([check, meant]) => {
    expect(check).toThrow(`Did you mean ${meant}?`);
});
