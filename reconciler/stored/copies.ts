// A front end may forget its users, roles and certificates in a destroy that the cluster then refuses. So it keeps a
// copy of each one's state in etcd, where the next run finds it. Clients can read etcd, so copies are encrypted.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes, hash } from "node:crypto";
import type { Admin } from "../../etcd/client/admin";
import type { Identity } from "../../spec/spec";
import type { Revocation } from "../../spec/status";
import { copiesPrefixOf, OWN_PREFIX } from "./records";

export interface Copy {
    /** Names the user, role or certificate that this is a copy of. */
    title: string;
    /** What deleting that credential revokes. */
    revokes: Revocation[];
    /** Its entry among the cluster's declarations. Undefined if it was declared too late to have one. */
    declaredAs?: string;
    /** This and `hasPassword` are set only for a user or a role. */
    of?: { kind: "user" | "role"; name: string };
    hasPassword?: boolean;
    /** The rights that it had when the stack took it over. Undefined if the stack made it. */
    found?: unknown;
}

const CIPHER = "aes-256-gcm";
const [NONCE_BYTES, TAG_BYTES] = [12, 16];

export class Copies {
    private readonly key: Buffer;
    private readonly prefix: string;

    constructor(
        private readonly admin: Admin,
        clusterId: string,
        { signingKey }: Identity,
    ) {
        if (typeof signingKey !== "string") throw new TypeError("A keeper cannot read the copies of credentials.");
        this.key = Buffer.from(hkdfSync("sha256", signingKey, "", "copies", 32));
        this.prefix = copiesPrefixOf(clusterId);
    }

    all(): Promise<Copy[]> {
        return this.under(this.prefix);
    }

    /** A restored database has them under the id of the cluster that the snapshot is of. */
    ofAnyCluster(): Promise<Copy[]> {
        return this.under(OWN_PREFIX);
    }

    async read<Kept extends Copy>(title: string): Promise<Kept | undefined> {
        const entries = await this.admin.entriesUnder(this.keyOf(title));
        return entries.map(({ value }) => this.open(value)).find((copy) => copy?.title === title) as Kept | undefined;
    }

    put(copy: Copy): Promise<void> {
        const nonce = randomBytes(NONCE_BYTES);
        const cipher = createCipheriv(CIPHER, this.key, nonce);
        const sealed = Buffer.concat([nonce, cipher.update(JSON.stringify(copy)), cipher.final(), cipher.getAuthTag()]);
        return this.admin.put(this.keyOf(copy.title), sealed.toString("base64"));
    }

    delete(title: string): Promise<void> {
        return this.admin.delete(this.keyOf(title));
    }

    private async under(prefix: string): Promise<Copy[]> {
        return (await this.admin.entriesUnder(prefix)).flatMap(({ value }) => this.open(value) ?? []);
    }

    /** Decrypts a copy. Undefined for a value that someone else has written. */
    private open(value: string): Copy | undefined {
        const sealed = Buffer.from(value, "base64");
        try {
            const cipher = createDecipheriv(CIPHER, this.key, sealed.subarray(0, NONCE_BYTES), {
                authTagLength: TAG_BYTES,
            });
            cipher.setAuthTag(sealed.subarray(-TAG_BYTES));
            const text = Buffer.concat([cipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()]);
            return JSON.parse(text.toString()) as Copy;
        } catch {
            return undefined;
        }
    }

    private keyOf(title: string): string {
        return this.prefix + hash("sha256", title).slice(0, 32);
    }
}

export const titleOf = (kind: Revocation["kind"], name: string): string => `${kind} "${name}"`;
