// Finds the CAs whose clients the old members accept, and the new members would not.
import { Name, X509Certificate } from "@peculiar/x509";
import { acceptedCasAt } from "../../etcd/client/accepted-cas";
import { TLS_FILES, trustFiles } from "../../etcd/config/config";
import { splitCertificates, type Pki } from "../../etcd/pki/pki";

/** `addresses` lead to the old members' client ports. */
export async function cutOffWarning(addresses: string[], pki: Pki): Promise<string | undefined> {
    const trusted = splitCertificates(trustFiles(pki)[TLS_FILES.clientCa] ?? "").map(
        (pem) => new X509Certificate(pem).subject,
    );
    const answers = (await Promise.all(addresses.map(acceptedCasAt))).filter((names) => names !== undefined);
    const lost = new Set(
        answers
            .flat()
            .map((der) => new Name(der).toString())
            .filter((name) => !trusted.includes(name)),
    );
    const cure = "To keep them, pass the text of the old members' `--trusted-ca-file` as `adopt.otherCas`.";
    if (lost.size > 0)
        return `The old members also accept clients of ${[...lost].map((name) => `"${name}"`).join(", ")}. Those clients will be cut off. ${cure}`;
    if (answers.length > 0 || pki.authorities.some(({ otherCas }) => otherCas)) return undefined;
    return `The old members do not tell which CAs they accept. Clients of any other than \`adopt.ca\` will be cut off. ${cure}`;
}
