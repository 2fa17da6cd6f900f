import { REVOCATION_FILE } from "../../drivers/tls-files";
import type { Driver } from "../../drivers/driver";
import { signerOf, type Pki } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";
import type { Revocation } from "../../spec/status";
import { Fatal } from "../outcome";
import { serialNumbersOf } from "../../planner/facts/revocations";

/** What a node needs to refuse the deleted certificates. Undefined if there are none. */
export async function revocationListFor(
    { name }: NodeSpec,
    driver: Driver,
    pki: Pki | undefined,
    revoked: Revocation[] = [],
): Promise<{ path: string; content: Uint8Array } | undefined> {
    const serialNumbers = serialNumbersOf(revoked);
    if (!pki || serialNumbers.length === 0) return undefined;
    if (!driver.takesRevocations) {
        throw new Fatal(
            "driver-lacks",
            `The driver of ${name} cannot revoke a certificate. Have its \`writeTicket\` write \`revocations\` ` +
                `as ${REVOCATION_FILE} in \`layout.tlsDir\`, and give it \`takesRevocations: true\``,
        );
    }
    const { createRevocationList } = await import("../../etcd/pki/x509.js");
    const { clientCa, peerCa } = signerOf(pki);
    // etcd does not check who signed the list, so a revocation never waits for an outside signer.
    const content = await createRevocationList(clientCa.signer ? peerCa : clientCa, serialNumbers);
    return { path: `${driver.layout.tlsDir}/${REVOCATION_FILE}`, content };
}
