import { REVOCATION_FILE, type NodeState } from "./driver";

export const isTlsFile = (name: string): boolean => /\.(crt|pem)$/.test(name) || name === REVOCATION_FILE;

/** `files` are the names and contents of those in a node's `tlsDir`. */
export function tlsStateOf(files: (readonly [string, Buffer])[]): Required<Pick<NodeState, "tls" | "revocations">> {
    const pems = files.filter(([name]) => isTlsFile(name) && name !== REVOCATION_FILE);
    return {
        tls: Object.fromEntries(pems.map(([name, content]) => [name, content.toString()])),
        revocations: files.find(([name]) => name === REVOCATION_FILE)?.[1].toString("base64") ?? null,
    };
}
