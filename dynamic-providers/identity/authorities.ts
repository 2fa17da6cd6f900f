// Turns the entries of `certificates.authorities` into CAs, and keeps those up to date.
import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import type { OwnCa } from "../../etcd/pki/own-ca";
import { isAdminDue, SERVER_NAME, splitCertificates } from "../../etcd/pki/pki";
import type { Authority, Ca, KeyPair, KeyType, OutsideSigner, VaultSigner } from "../../etcd/pki/pki";

export type WantedAuthority = { name: string; vault?: VaultSigner; command?: string[] } & Partial<OwnCa>;

type Warn = (line: string) => void;

export const pathOf = ({ name }: { name: string }): string => `certificates.authorities["${name}"]`;

const signerIn = ({ vault, command }: WantedAuthority): OutsideSigner | undefined =>
    vault ? { vault } : command && { command };

/** Throws unless a CA that is new to the stack can sign for members and clients. */
export async function requireUsable(wanted: WantedAuthority, keyType: KeyType | undefined, warn: Warn): Promise<void> {
    const own = await caOf(wanted, keyType, warn);
    if (own && !own.signer)
        await (await import("../../etcd/pki/own-ca.js")).requireFitToSign(own, [SERVER_NAME], pathOf(wanted));
}

export async function provideAuthorities(
    wanted: WantedAuthority[],
    existing: Authority[],
    keyType: KeyType | undefined,
    warn: Warn,
): Promise<Authority[]> {
    const { createAuthority } = await import("../../etcd/pki/certificates.js");
    const provided = wanted.map(async (authority): Promise<Authority> => {
        const stored = existing.find(({ name }) => name === authority.name);
        if (stored) return refreshed(stored, authority, keyType, warn);
        const made = await createAuthority(authority.name, await caOf(authority, keyType), undefined, keyType);
        return { ...made, peerName: existing[0]?.peerName };
    });
    return Promise.all(provided);
}

/** Whether the way to its outside signer has changed, or the package's own certificate is due. */
export function needsRefresh(stored: Authority, wanted: WantedAuthority): boolean {
    const signer = signerIn(wanted) ?? stored.clientCa.signer;
    return isAdminDue(stored) || !isDeepStrictEqual(signer, stored.clientCa.signer);
}

async function refreshed(
    stored: Authority,
    wanted: WantedAuthority,
    keyType: KeyType | undefined,
    warn: Warn,
): Promise<Authority> {
    const signer = signerIn(wanted);
    const authority = signer ? { ...stored, clientCa: { cert: stored.clientCa.cert, signer } } : stored;
    if (!isAdminDue(authority)) return authority;
    const { createAdmin } = await import("../../etcd/pki/certificates.js");
    try {
        return { ...authority, admin: await createAdmin(authority.clientCa, keyType) };
    } catch (error) {
        warn(
            `The package's own certificate is due, and was not renewed: ${messageOf(error)}. The next run tries again.`,
        );
        return authority;
    }
}

async function caOf(wanted: WantedAuthority, keyType?: KeyType, warn?: Warn): Promise<Ca | undefined> {
    const signer = signerIn(wanted);
    if (!signer) return ownCaOf(wanted, warn);
    const [{ readCertificates }, { meetSigner }] = await Promise.all([
        import("../../etcd/pki/ca-files.js"),
        import("../../etcd/pki/outside-ca.js"),
    ]);
    const known = wanted.cert === undefined ? [] : readCertificates(wanted.cert, `${pathOf(wanted)}.cert`);
    return meetSigner(signer, known, keyType).catch((error: unknown) => {
        throw new Diagnosis(
            "signer-unfit",
            `\`${pathOf(wanted)}\` cannot sign for this cluster: ${messageOf(error)}. Nothing was changed. Fix that, and run \`pulumi up\`.`,
        );
    });
}

async function ownCaOf({ cert, key, ...rest }: WantedAuthority, warn?: Warn): Promise<KeyPair | undefined> {
    if (cert === undefined && key === undefined) return undefined;
    const { readOwnCa } = await import("../../etcd/pki/own-ca.js");
    return readOwnCa({ cert: cert ?? "", key: key ?? "", passphrase: rest.passphrase }, pathOf(rest), warn);
}

/** A name stands for one CA, for the cluster's whole life. */
export async function refuseOtherCa(
    { clientCa: stored }: Authority,
    wanted: WantedAuthority,
    warn: Warn,
): Promise<void> {
    const { cert, key, passphrase } = wanted;
    const cure = "To use the new one, list it under a new name, and rotate to that name.";
    if (signerIn(wanted)) {
        const { readCertificates } = await import("../../etcd/pki/ca-files.js");
        const given = cert === undefined ? undefined : readCertificates(cert, `${pathOf(wanted)}.cert`).map(String);
        if (stored.signer && (given?.includes(splitCertificates(stored.cert)[0] ?? "") ?? true)) return;
    } else {
        if (cert === undefined && key === undefined) return;
        const { holdsCa } = await import("../../etcd/pki/own-ca.js");
        if (!stored.signer && holdsCa({ cert: cert ?? "", key: key ?? "", passphrase }, stored)) {
            // The stored chain stays even if it has expired since, or if there is now a better one.
            const own = await ownCaOf(wanted).catch(() => stored);
            if (own && !stored.cert.startsWith(own.cert))
                warn(`\`${pathOf(wanted)}.cert\` holds a new chain beside the one that is in use. ${cure}`);
            return;
        }
        // Text that is no CA has an error of its own.
        await ownCaOf(wanted);
    }
    throw new Diagnosis(
        "ca-name-reused",
        `\`${pathOf(wanted)}${cert === undefined ? "" : ".cert"}\` is not the certificate that the name "${wanted.name}" has stood for, and the members do not trust it. ` +
            `Put the earlier one back under "${wanted.name}", or write that name alone. ${cure}`,
    );
}
