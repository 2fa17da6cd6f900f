import { TLS_FILES, TOKEN_KEY_FILE } from "../etcd/config/config";
import { UPSTREAM_CERTIFICATE } from "../etcd/config/proxy";
import type { NodeState } from "./driver";

/** The name of the list of revoked certificates, in `layout.tlsDir`. */
export const REVOCATION_FILE = "revoked.crl";

/** All that we write to a node's `tlsDir`. Any other file there is the user's own. */
export const TLS_FILE_NAMES: readonly string[] = [
    ...Object.values(TLS_FILES),
    UPSTREAM_CERTIFICATE,
    REVOCATION_FILE,
    TOKEN_KEY_FILE,
];

/** `files` are the names and contents of those in a node's `tlsDir`. */
export function tlsStateOf(files: (readonly [string, Buffer])[]): Required<Pick<NodeState, "tls" | "revocations">> {
    const pems = files.filter(([name]) => TLS_FILE_NAMES.includes(name) && name !== REVOCATION_FILE);
    return {
        tls: Object.fromEntries(pems.map(([name, content]) => [name, content.toString()])),
        revocations: files.find(([name]) => name === REVOCATION_FILE)?.[1].toString("base64") ?? null,
    };
}
