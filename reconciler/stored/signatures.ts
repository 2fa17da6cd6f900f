// What we read back from etcd and from nodes names code to load, files to delete and members to leave alone. Others can
// write there, so it counts only with our signature. That is Ed25519, so the power to verify is not the power to sign.
import { createHmac, createPrivateKey, createPublicKey, hkdfSync, sign, verify, type KeyObject } from "node:crypto";
import { cachedOn } from "../../base/cached";
import type { Maintenance } from "../../planner/types";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import type { StoredSpec } from "../../spec/stored-spec";

/** What can be signed. The kind is signed too, so one cannot be passed off as another. */
interface Signable {
    node: NodeSpec;
    spec: StoredSpec;
    epoch: string[];
    maintenance: Maintenance & { node: string };
}

/** The value as JSON, under the name of its kind. */
export type Signed = Partial<Record<keyof Signable | "ed25519", string>> & {
    /** Formats 1 and 2 signed a node with this HMAC. */
    signature?: string;
};

/** PKCS#8 for an Ed25519 key, up to its 32 bytes. */
const KEY_HEADER = Buffer.from("302e020100300506032b657004220420", "hex");
const KEYS = Symbol("signing keys");

/** The keys are derived from the identity, so a cluster of any age has them. */
function keysOf(identity: Identity): { secret: KeyObject; open: KeyObject; verified: Set<string> } {
    return cachedOn(identity, KEYS, () => {
        const seed = Buffer.from(hkdfSync("sha256", identity.signingKey, "", "ed25519", 32));
        const secret = createPrivateKey({ key: Buffer.concat([KEY_HEADER, seed]), format: "der", type: "pkcs8" });
        return { secret, open: createPublicKey(secret), verified: new Set() };
    });
}

export function signed<Kind extends keyof Signable>(kind: Kind, value: Signable[Kind], identity: Identity): Signed {
    const text = JSON.stringify(value);
    const ed25519 = sign(null, Buffer.from(`${kind}\n${text}`), keysOf(identity).secret).toString("base64");
    return { [kind]: text, ed25519 };
}

/** Undefined for anything that we have not signed. */
export function verified<Kind extends keyof Signable>(
    kind: Kind,
    given: unknown,
    identity: Identity,
): Signable[Kind] | undefined {
    const { ed25519, signature, ...texts } = (given ?? {}) as Signed;
    const text = texts[kind];
    if (typeof text !== "string") return undefined;
    const isOurs =
        typeof ed25519 === "string"
            ? hasSigned(`${kind}\n${text}`, ed25519, identity)
            : kind === "node" && signature === createHmac("sha256", identity.signingKey).update(text).digest("base64");
    return isOurs ? (JSON.parse(text) as Signable[Kind]) : undefined;
}

/** Every observation reads the same signatures again, dozens of them, and each check takes a tenth of a millisecond. */
function hasSigned(message: string, signature: string, identity: Identity): boolean {
    const { open, verified: known } = keysOf(identity);
    const pair = JSON.stringify([signature, message]);
    if (!known.has(pair) && !verify(null, Buffer.from(message), open, Buffer.from(signature, "base64"))) return false;
    known.add(pair);
    return true;
}
