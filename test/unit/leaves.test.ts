import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { TLS_FILES } from "../../etcd/config/config";
import { DAY_MS, DEFAULT_LEAVES, signerOf } from "../../etcd/pki/pki";
import { Leaves } from "../../reconciler/act/leaves";
import type { NodeSpec } from "../../spec/node-spec";
import { createPki } from "../support/pki";

const node = { name: "a", clientUrl: "https://127.0.0.1:1", peerUrl: "https://127.0.0.1:2" } as NodeSpec;
const leaves = new Leaves();
const serving = async (...args: Parameters<typeof leaves.take>) =>
    new X509Certificate((await leaves.take(...args)).files[TLS_FILES.server]);

test("certificates that were made ahead are given out once", async () => {
    const pki = await createPki();
    leaves.makeAhead(pki, node);
    const [first, second] = [await serving(pki, node), await serving(pki, node)];
    expect(first.publicKey.equals(second.publicKey)).toBe(false);
});

test("certificates that were made ahead serve no other CA, address, names or lifetime", async () => {
    const [pki, other] = [await createPki(), await createPki()];
    leaves.makeAhead(pki, node);
    expect((await serving(other, node)).verify(new X509Certificate(signerOf(other).clientCa.cert).publicKey)).toBe(
        true,
    );
    expect((await serving(pki, { ...node, clientUrl: "https://127.0.0.9:1" })).subjectAltName).toContain("127.0.0.9");
    expect((await serving(pki, node, { ...DEFAULT_LEAVES, serverNames: ["etcd.test"] })).subjectAltName).toContain(
        "etcd.test",
    );
    const brief = await serving(pki, node, { ...DEFAULT_LEAVES, lifetimeMs: DAY_MS });
    expect(Date.parse(brief.validTo)).toBeLessThan(Date.now() + 2 * DAY_MS);
});
