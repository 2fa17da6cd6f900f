// The key with which a cluster logs in to the instances that it creates.
import { generateKeyPairSync } from "node:crypto";
import { parsePrivateKey } from "sshpk";
import type { Hooks } from "../host/hooks";

export type SshKeyState = Record<"privateKey" | "publicKey", string>;

export const sshKey: Hooks<object, SshKeyState> = {
    diff: () => ({ changes: false }),
    create: () => createSshKey("pulumi-etcd-cluster"),
};

/** Its `id` is its fingerprint. */
export function createSshKey(comment: string): { id: string; state: SshKeyState } {
    const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();
    const key = parsePrivateKey(pem, "pkcs8");
    key.comment = comment;
    return { id: key.fingerprint().toString(), state: { privateKey: pem, publicKey: key.toPublic().toString("ssh") } };
}
