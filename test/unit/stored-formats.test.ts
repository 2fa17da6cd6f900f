import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { host } from "../../dynamic-providers/index";
import type { Ticket } from "../../planner/observed";
import { desiredOf } from "../../reconciler/run/job";
import { formatTicket, parseTicket } from "../../reconciler/stored/ticket-file";
import { BLANK_ARGUMENTS } from "../../spec/spec";
import { signed, verified } from "../../reconciler/stored/signatures";
import { formatKit, parseKit } from "../../spec/kit";
import { storedSpecOf } from "../../spec/stored-spec";

const identity = { token: "t", signingKey: "k" };
const node = { id: "a-1", name: "a", peerUrl: "http://a:2", clientUrl: "http://a:1", driver: "local", options: {} };
const ticket: Ticket = {
    kind: "sealed",
    memberId: "f0",
    version: "3.6.17",
    settings: "s",
    trusts: ["initial"],
    signer: "initial",
    leaves: "l",
    previous: { version: "3.5.36", settings: "r" },
    handedOver: true,
};
const content = {
    config: { name: "a" },
    ticket,
    validity: { renewAt: 2, expiresAt: 3 },
    fallback: { config: { name: "a" }, template: "t1" },
};

const stored = (name: string) => readFileSync(join(import.meta.dirname, "formats", name), "utf8");

test("a ticket of format 1 is read as it always was", () => {
    expect(parseTicket(stored("ticket-1.json"), identity)).toEqual({
        ...content,
        token: "t",
        peers: [node],
        hasFingerprints: false,
        hasDigest: false,
        isOfOlderFormat: true,
    });
});

test("a ticket of format 2 has its CAs' fingerprints and the deleted credentials, and one of format 3 the epoch", async () => {
    const pair = { cert: "c", key: "k" };
    const withCa = {
        ...identity,
        pki: { authorities: [{ name: "initial", clientCa: pair, peerCa: pair, admin: pair }] },
    };
    const revoked = [{ kind: "certificate" as const, name: "app", id: "01ab" }];
    const newer = { ...content, ticket: { ...ticket, revoked, closed: 1 }, hasFingerprints: true };
    const second = stored("ticket-2.json");
    const read = { ...newer, token: "t", peers: [node], hasDigest: true, isOfOlderFormat: true };
    expect(parseTicket(second, withCa)).toEqual(read);
    expect(parseTicket(second.replace(/ *"digest".*\n/, ""), withCa)).toEqual({ ...read, hasDigest: false });

    const reclaimed = { ...newer.ticket, epoch: ["project.stack#01"] };
    const third = formatTicket({ ...newer, ticket: reclaimed }, [node], withCa);
    await expect(third).toMatchFileSnapshot("formats/ticket-3.json");
    expect(parseTicket(third, withCa)).toEqual({ ...read, ticket: reclaimed, isOfOlderFormat: false });
});

test("what is signed counts only unchanged, as its own kind, and under its own key", () => {
    const given = signed("node", node, identity);
    expect(verified("node", given, identity)).toEqual(node);
    expect(verified("node", { ...given, node: given.node!.replace("local", "evil") }, identity)).toBeUndefined();
    expect(verified("spec", { spec: given.node, ed25519: given.ed25519 }, identity)).toBeUndefined();
    expect(verified("node", given, { ...identity, signingKey: "other" })).toBeUndefined();
    for (const junk of [null, 1, "a", { node: given.node }, { node: given.node, ed25519: "" }, { node: 1 }])
        expect(verified("node", junk, identity)).toBeUndefined();

    // Only nodes were ever signed with an HMAC.
    const signature = createHmac("sha256", "k").update('["me"]').digest("base64");
    expect(verified("epoch", { epoch: '["me"]', signature }, identity)).toBeUndefined();
});

test("the stored spec has no key of the backup store or of the cluster", async () => {
    const s3 = { bucket: "b", prefix: "p", accessKeyId: "SECRET", secretAccessKey: "SECRET" };
    const spec = { ...BLANK_ARGUMENTS, identity: { token: "SECRET", signingKey: "SECRET" }, nodes: [node], owner: "" };
    const text = JSON.stringify(
        storedSpecOf({ ...spec, version: "3.6.17", backup: { s3, keep: 1 } }, 2, true),
        null,
        2,
    );
    expect(text).not.toContain("SECRET");
    await expect(`${text}\n`).toMatchFileSnapshot("formats/spec-3.json");
});

describe("a kit", () => {
    const spec = { ...BLANK_ARGUMENTS, version: "3.6.17", identity, nodes: [node], owner: "o" };
    const kit = {
        name: "main",
        savedAt: "2027-01-01T00:00:00.000Z",
        spec,
        status: {},
        credentials: {},
        placements: {},
        resources: [],
    };
    const text = formatKit(kit);

    test("of format 1 is read however it was laid out or passed", async () => {
        await expect(text).toMatchFileSnapshot("formats/kit-1.json");
        const ways = [
            text,
            `\ufeff${text.replaceAll("\n", "\r\n")} `,
            JSON.stringify(JSON.parse(text)),
            JSON.parse(text),
        ];
        for (const way of ways) expect(parseKit(way)).toEqual(kit);
    });

    test.for<[unknown, string]>([
        [text.slice(0, -20), "is damaged"],
        [text.replace("http://a:2", "http://b:2"), "is damaged"],
        [text.replace('"format": 1', '"format": 2'), "is from a newer"],
        [Buffer.from(text, "utf16le").toString(), "is in UTF-16"],
        [Buffer.from(text), "is not text"],
        ["main.kit", "is not a kit. Pass the content"],
        ["\n", "is empty"],
        ["-----BEGIN AGE ENCRYPTED FILE-----\n", "is encrypted"],
        ['{"pulumi-etcd-cluster":"access kit"}', "is an access kit"],
    ])("is refused with the cause %#", ([given, cause]) => {
        expect(() => parseKit(given)).toThrow(cause);
    });
});

test("an edit to a ticket is noticed, and a change of its layout alone is not", () => {
    const text = formatTicket(content, [], identity);
    const isEdited = (file: string) => parseTicket(file, identity)?.ticket.edited;
    expect(isEdited(text.replace("{", '{ "force-new-cluster": true,'))).toBe(true);
    expect(isEdited(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toBeUndefined();
    expect(isEdited(JSON.stringify(JSON.parse(text)))).toBeUndefined();
    expect(parseTicket(text.replace('"trusts"', '"trust"'), identity)).toBeUndefined();
});

test("the digest of the settings never changes, or an upgrade of the package would restart every member", () => {
    const digest = (settings: object) =>
        desiredOf({ ...BLANK_ARGUMENTS, nodes: [], owner: "", settings: { ...settings } }, {}, { intent: "destroy" })
            .settings;
    expect(digest({})).toBe("44136fa355b3678a");
    expect(digest({ b: 1, a: ["x"] })).toBe(digest({ a: ["x"], b: 1 }));
    expect(digest({ a: 1 })).not.toBe(digest({ a: 2 }));
});

test("what a later release stored is refused, not misread", async () => {
    const text = formatTicket(content, [], identity).replace(/"format": \d+/, '"format": 99');
    expect(() => parseTicket(text, identity)).toThrow("from a newer pulumi-etcd-cluster");
    await expect(host(99, "Member").delete!("a", {})).rejects.toThrow("stored by a newer");
    await expect(host(1, "Member").delete!("a", { format: 99 })).rejects.toThrow("stored by a newer");
});
