// Stack config gives every value as text, keeps the newline of a piped value, and lets YAML turn text into a number.
import { expect, test } from "vitest";
import { checkClusterArgs } from "../../../components/cluster/inputs";
import { checkEc2Args } from "../../../components/platforms/ec2/check-args";
import { hosts } from "../../../components/platforms/hosts/platform";
import { parseOpenState } from "../../../spec/arguments";
import { parse } from "../../../spec/checks";
import { MIRROR } from "../../../spec/parts/paths";

const cluster = (args: object) => () => checkClusterArgs(args);
const host = (more: object) => () => hosts({ hosts: [{ name: "a", address: "a.test", ...more }] });
const ec2 = (more: object) => () => checkEc2Args({ subnetIds: ["subnet-a"], ...more });

test.for<[() => unknown, string]>([
    [
        cluster({ size: "3" }),
        '`size` is the text "3", and must be a number. Pass 3, or read it with `config.getNumber`',
    ],
    [host({ port: "22\n" }), "`hosts[0].port` is the text"],
    [ec2({ volume: { size: "20" } }), "`config.getNumber`"],
    [cluster({ backup: { directory: "b", keep: "7" } }), "`config.getNumber`"],
    [
        cluster({ tls: "false" }),
        '`tls` is the text "false", and must be a boolean. Pass false, or read it with `config.getBoolean`',
    ],
    [host({ sudo: "True" }), "`config.getBoolean`"],
    [
        cluster({ settings: '{"max-txn-ops":7}' }),
        "`settings` is JSON text. Parse it, or read it with `config.getObject`",
    ],
    [cluster({ replace: '["main-0-x7kq"]' }), "`config.getObject`"],
    [ec2({ subnetIds: '["subnet-a"]' }), "`config.getObject`"],
    [ec2({ tags: '{"a":"b"}' }), "`config.getObject`"],
    [host({ name: 1 }), "`hosts[0].name` is the number 1, and must be in quotes"],
    [cluster({ recover: 20240101 }), "must be in quotes"],
    [ec2({ tags: { Backup: true } }), "`tags.Backup` is the boolean true, and must be in quotes"],
    [host({ address: "10.0.0.1\n" }), '`hosts[0].address` is "10.0.0.1\\n", which begins or ends with white space'],
    [host({ address: "\u200b10.0.0.1" }), '"\\u200b10.0.0.1", which begins or ends with white space'],
    [host({ user: "ops " }), "white space"],
    [host({ agent: "/run/agent\n" }), "white space"],
    [() => hosts({ hosts: [{ name: "a", address: "a" }], dataDir: "/data " }), "white space"],
    [cluster({ backup: { directory: " /backups" } }), "white space"],
    [cluster({ backup: { s3: { bucket: "backups\r\n" } } }), "white space"],
    [cluster({ replace: ["main-0-x7kq "] }), "white space"],
    [ec2({ volume: { kmsKeyId: "arn:aws:kms:key\n" } }), "white space"],
    [ec2({ ami: "" }), "`ami` is empty text"],
])("a value in the shape that stack config gives it is refused with that cause (%#)", ([check, said]) => {
    expect(check).toThrow(said);
});

test("a version, settings and a mirror mean the same as text with white space around it", () => {
    const clean = { version: "3.6.17", settings: { "max-txn-ops": 7, "enable-pprof": true, "log-level": "warn" } };
    const settings = { "max-txn-ops": "7\n", "enable-pprof": " True", "log-level": "warn\r\n" };
    expect(parseOpenState({ version: "v3.6.17\n", settings })).toEqual(parseOpenState(clean));
    expect(parse(MIRROR, " https://mirror.test/etcd\n")).toBe("https://mirror.test/etcd");
});
