import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { host } from "../../dynamic-providers/index";
import type { Ticket } from "../../planner/types";
import { desiredOf } from "../../reconciler/run/job";
import { formatTicket, parseTicket } from "../../reconciler/stored/ticket-file";
import { BLANK_ARGUMENTS } from "../../spec/spec";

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
    });
});

test("a ticket of format 2 has its CAs' fingerprints and the deleted credentials", async () => {
    const pair = { cert: "c", key: "k" };
    const withCa = {
        ...identity,
        pki: { authorities: [{ name: "initial", clientCa: pair, peerCa: pair, admin: pair }] },
    };
    const revoked = [{ kind: "certificate" as const, name: "app", id: "01ab" }];
    const newer = { ...content, ticket: { ...ticket, revoked, closed: 1 }, hasFingerprints: true };
    const text = formatTicket(newer, [node], withCa);
    await expect(text).toMatchFileSnapshot("formats/ticket-2.json");
    expect(parseTicket(text, withCa)).toEqual({ ...newer, token: "t", peers: [node], hasDigest: true });

    const withoutDigest = text.replace(/ *"digest".*\n/, "");
    expect(parseTicket(withoutDigest, withCa)).toEqual({ ...newer, token: "t", peers: [node], hasDigest: false });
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
