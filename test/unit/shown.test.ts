import { expect, test } from "vitest";
import { shown } from "../../base/shown";

test.for<[unknown, string]>([
    [3.5, "3.5"],
    [null, "null"],
    [10n, "10"],
    ["10.0.0.1:22", '"10.0.0.1:22"'],
    ["ops@10.0.0.1", '"ops@10.0.0.1"'],
    ["3.6.17\n", '"3.6.17\\n"'],
    ["/Users/Somebody/Library/Caches/Pulumi/etcd/data", '"/Users/Somebody/Library/Caches/Pulumi/etcd/data"'],
    ["so long ".repeat(20), `"${"so long ".repeat(12)}so l…"`],
    ["x".repeat(10_000_000), "a text of 10000000 characters"],
    [["secret"], "a list"],
    [{ privateKey: "secret" }, "an object"],
    [Buffer.from("secret"), "binary data"],
    ['{"password":"secret"}', "a text of 21 characters"],
    ["user: me\npassword: secret", "a text of 25 characters"],
    ["-----BEGIN OPENSSH PRIVATE KEY-----\nsecret", "a text that looks like a key"],
    ["wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "a text that looks like a key"],
    ["https://me:se/cr@et@host/path?token=secret", '"https://host/path"'],
    ["https://me:se?cret@host/path", '"https://…"'],
    ["me:secret@host/path", '"host/path"'],
])("a message shows value %# with no secret that it may hold", ([value, expected]) => {
    expect(shown(value)).toBe(expected);
});
