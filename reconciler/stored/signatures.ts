// What we read back from etcd and from nodes names code to load, files to delete and members to leave alone. Others can
// write there, so it counts only with our signature. That is Ed25519, so the power to verify is not the power to sign.
import { createHmac, createPrivateKey, createPublicKey, hkdfSync, sign, verify, type KeyObject } from "node:crypto";
import { cachedOn } from "../../base/cached";
import type { Maintenance } from "../../planner/observed";
import type { NodeSpec } from "../../spec/node-spec";
import type { Identity } from "../../spec/spec";
import type { StoredSpec } from "../../spec/stored-spec";

/** What can be signed. The kind is signed too, so one cannot be passed off as another. */
export interface Signable {
    node: NodeSpec;
    spec: StoredSpec;
    epoch: string[];
    maintenance: Maintenance & { node: string };
    pause: Partial<Maintenance>;
}

/** The value as JSON, under the name of its kind. */
export type Signed = Partial<Record<keyof Signable | "ed25519", string>> & {
    /** Formats 1 and 2 signed a node with this HMAC. */
    signature?: string;
};

/** PKCS#8 for an Ed25519 key, up to its 32 bytes. */
const KEY_HEADER = Buffer.from("302e020100300506032b657004220420", "hex");
const KEYS = Symbol("signing keys");

interface Keys {
    privateKey?: KeyObject;
    publicKey: KeyObject;
    /** By message, the last signature that was found to be good. */
    verified: Map<string, string>;
}

/** The keys are derived from the identity, so a cluster of any age has them. */
function keysOf(identity: Identity): Keys {
    return cachedOn(identity, KEYS, (): Keys => {
        const { signingKey } = identity;
        if (typeof signingKey !== "string")
            return { publicKey: createPublicKey(signingKey.publicKey), verified: new Map() };
        const seed = Buffer.from(hkdfSync("sha256", signingKey, "", "ed25519", 32));
        const privateKey = createPrivateKey({ key: Buffer.concat([KEY_HEADER, seed]), format: "der", type: "pkcs8" });
        return { privateKey, publicKey: createPublicKey(privateKey), verified: new Map() };
    });
}

/** As PEM. */
export const publicKeyOf = (identity: Identity): string =>
    keysOf(identity).publicKey.export({ type: "spki", format: "pem" }).toString();

/** Whoever has only the public key can pass on a signature that it has verified, and gets undefined for any other value. */
export function signed<Kind extends keyof Signable>(
    kind: Kind,
    value: Signable[Kind],
    identity: Identity,
): Signed | undefined {
    const { privateKey, verified: known } = keysOf(identity);
    const text = JSON.stringify(value);
    const message = `${kind}\n${text}`;
    const ed25519 = privateKey ? sign(null, Buffer.from(message), privateKey).toString("base64") : known.get(message);
    return ed25519 === undefined ? undefined : { [kind]: text, ed25519 };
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
    const { signingKey } = identity;
    const isOurs =
        typeof ed25519 === "string"
            ? hasSigned(`${kind}\n${text}`, ed25519, identity)
            : kind === "node" &&
              typeof signingKey === "string" &&
              signature === createHmac("sha256", signingKey).update(text).digest("base64");
    return isOurs ? (JSON.parse(text) as Signable[Kind]) : undefined;
}

/** Every observation reads the same signatures again, dozens of them, and each check takes a tenth of a millisecond. */
function hasSigned(message: string, signature: string, identity: Identity): boolean {
    const { publicKey, verified: known } = keysOf(identity);
    if (known.get(message) === signature) return true;
    if (!verify(null, Buffer.from(message), publicKey, Buffer.from(signature, "base64"))) return false;
    known.set(message, signature);
    return true;
}
