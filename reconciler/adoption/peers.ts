// Finds out before any join whether the old members will accept a new one as a peer.
import { Diagnosis } from "../../base/diagnosis";
import { refusalOfPeer } from "../../etcd/client/peer-handshake";
import { signerOf, type Pki } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";

const TRIAL_LIFETIME_MS = 3600_000;

export async function peerError(
    nodes: NodeSpec[],
    pki: Pki,
    addressOf: (url: string) => Promise<string>,
): Promise<Diagnosis | undefined> {
    const { createClientCertificate } = await import("../../etcd/pki/certificates.js");
    const { peerCa, peerName = "pulumi-etcd-cluster peer check" } = signerOf(pki);
    // Without `peerName`, a new member's name has a random part, so no list of allowed names can hold it either.
    const login = await createClientCertificate(peerCa, peerName, TRIAL_LIFETIME_MS);
    const tries = nodes.map(async ({ name, peerUrl }) => {
        const refusal = await refusalOfPeer(peerUrl, await addressOf(peerUrl), login, peerCa);
        return refusal ? [{ ...refusal, line: `${name} at ${peerUrl}: ${refusal.evidence}` }] : [];
    });
    const refusals = (await Promise.all(tries)).flat();
    if (refusals.length === 0) return undefined;
    const lines = refusals.map(({ line }) => line);
    if (refusals.some(({ over }) => over === "ca")) return peerTlsError(lines, true);
    const name = refusals[0]?.commonName;
    return new Diagnosis(
        "adopt-peer-name",
        `New members could not join, because old members accept only peers of certain names:\n${indented(lines)}` +
            `If they have \`--peer-cert-allowed-cn\`, set \`adopt.peerName\` to ${name === undefined ? "its value" : JSON.stringify(name)}. ` +
            "If they have `--peer-cert-allowed-hostname`, restart them one at a time without it.",
    );
}

export function peerTlsError(evidence: string[], hasTls: boolean): Diagnosis {
    const cure = hasTls
        ? "If the old members' peers have a CA of their own, pass it as `adopt.peerCa`. Otherwise restart the old members " +
          "with `--peer-cert-file` and `--peer-key-file` signed by `adopt.ca`, and with that CA in `--peer-trusted-ca-file`. " +
          "If a peer URL is not https, change it first with `etcdctl member update`."
        : "Restart the old members with TLS for their clients too, and pass `adopt.ca` in place of `tls: false`.";
    return new Diagnosis(
        "adopt-peer-tls",
        `New members could not join, because their peer TLS does not match the old members':\n${indented(evidence)}${cure}`,
    );
}

const indented = (lines: string[]): string => lines.map((line) => `  ${line}\n`).join("");
