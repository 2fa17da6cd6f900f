// The CAs. A new one is stored here before any member hears of it, so no interruption can lose its key.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import type { OwnCa } from "../../etcd/pki/own-ca";
import { lifeOf, SERVER_NAME, signerOf, type Authority, type KeyPair } from "../../etcd/pki/pki";
import { requireAdoptable } from "../../reconciler/adoption/readiness";
import type { AdoptOptions } from "../../spec/parts/adoption";
import { authoritiesOf, type Identity } from "../../spec/spec";
import { known } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { adoptedAuthority, isAdoptedFrom, visitorOf } from "./adopted-ca";

export type WantedAuthority = { name: string } & Partial<OwnCa>;

export interface PkiInputs {
    tls: boolean;
    authorities: WantedAuthority[];
    /** Read only when the Pki is created. */
    adopt?: AdoptOptions;
    /** The identity in the kit, and the label of this stack. */
    reclaim?: { identity: Identity; stack: string };
}

export interface PkiState {
    tls: boolean;
    identity: Identity;
    /**
     * The names of the CAs that were dropped from the list. Membership keeps such a CA's key until a run has finished
     * without it, so until then a rotation can be undone.
     */
    retired: { name: string }[];
}

export const pki: Hooks<PkiInputs, PkiState> = {
    async check(olds, news, run) {
        const warn = (line: string): void => {
            run.log("warning", line);
        };
        // This runs in `check`, so that a wrong id or CA is refused before anything is stored or provisioned.
        const adopt = (olds.authorities ?? news.reclaim) ? undefined : known(news.adopt);
        if (adopt) await requireAdoptable(adopt, await visitorOf(adopt, warn));
        for (const authority of known(news.authorities) ?? []) {
            // A known CA is not checked again: if it has expired, that must not block the rotation that replaces it.
            if (olds.authorities?.some((old) => isDeepStrictEqual(old, authority))) continue;
            const own = await ownCaOf(authority, warn);
            if (own)
                await (
                    await import("../../etcd/pki/own-ca.js")
                ).requireFitToSign(own, [SERVER_NAME], pathOf(authority));
        }
        return news;
    },

    async diff(_id, olds, news, run) {
        if ((known(news.reclaim)?.identity.token ?? olds.identity.token) !== olds.identity.token) {
            throw new Diagnosis(
                "reclaim-other-cluster",
                "`reclaim` has a kit of another cluster than the one in this stack's state. Nothing was changed. " +
                    "Take `reclaim` out, or reclaim that cluster in an empty stack.",
            );
        }
        if (olds.tls !== news.tls) {
            throw new Diagnosis(
                "tls-changed",
                `\`tls\` is ${String(news.tls)}, and this cluster was created with ${String(olds.tls)}. ` +
                    `That cannot change on a live cluster. Set \`tls: ${String(olds.tls)}\` again, or create a second cluster and move the data.`,
            );
        }
        if (!olds.tls) return { changes: false };
        const wanted = known(news.authorities);
        if (!wanted) return { changes: true };

        const names = wanted.map(({ name }) => name);
        refuseSkippedPhase(olds.identity, names, olds.retired);
        for (const authority of wanted) await refuseOtherCa(olds, authority, run);
        const adopt = known(news.adopt);
        const [first, second] = allOf(olds);
        if (adopt && first && !second && olds.retired.length === 0 && !(await isAdoptedFrom(adopt, first))) {
            run.log(
                "warning",
                "`adopt.ca` or `adopt.peerCa` has changed, but the Cluster keeps the CAs that it was created with. " +
                    "To use the new ones while no new member has joined, run `pulumi destroy` and then `pulumi up`.",
            );
        }
        for (const { name } of olds.retired.filter((retired) => names.includes(retired.name))) {
            run.log(
                "warning",
                `The CA "${name}" was dropped. If a run has finished without it, its key is gone, and the name now stands for a new CA.`,
            );
        }
        // State of format 1 holds the keys of retired CAs, and an update drops them.
        const holdsOldKeys = olds.retired.some((retired) => "clientCa" in retired);
        return { changes: holdsOldKeys || !isDeepStrictEqual(names, authoritiesOf(olds.identity)) };
    },

    async create({ tls, authorities, adopt, reclaim }) {
        if (reclaim) {
            // The claimant is stored before any node hears of it, so the run after a kill knows the cluster for its own.
            const identity = { ...reclaim.identity, claimant: `${reclaim.stack}#${randomBytes(8).toString("hex")}` };
            return { id: identity.token, state: { tls, identity, retired: [] } };
        }
        const adopted = adopt && (await adoptedAuthority(authorities[0]?.name ?? "", adopt));
        const identity: Identity = {
            token: randomBytes(16).toString("hex"),
            signingKey: randomBytes(32).toString("base64"),
            pki: tls ? { authorities: await provide(authorities, adopted ? [adopted] : []) } : undefined,
        };
        return { id: identity.token, state: { tls, identity, retired: [] } };
    },

    async update(_id, olds, news) {
        const authorities = await provide(news.authorities, allOf(olds));
        const retired = [...allOf(olds), ...olds.retired].flatMap(({ name }) =>
            authorities.some((authority) => authority.name === name) ? [] : { name },
        );
        return { tls: olds.tls, identity: { ...olds.identity, pki: { authorities } }, retired };
    },
};

export const pathOf = ({ name }: { name: string }): string => `certificates.authorities["${name}"]`;
const allOf = ({ identity }: PkiState): Authority[] => identity.pki?.authorities ?? [];

async function provide(wanted: WantedAuthority[], existing: Authority[]): Promise<Authority[]> {
    const { createAuthority } = await import("../../etcd/pki/certificates.js");
    return Promise.all(
        wanted.map(
            async (authority) =>
                existing.find(({ name }) => name === authority.name) ??
                createAuthority(authority.name, await ownCaOf(authority)),
        ),
    );
}

async function ownCaOf(
    { cert, key, ...rest }: WantedAuthority,
    warn?: (line: string) => void,
): Promise<KeyPair | undefined> {
    if (cert === undefined && key === undefined) return undefined;
    const { readOwnCa } = await import("../../etcd/pki/own-ca.js");
    return readOwnCa({ cert: cert ?? "", key: key ?? "", passphrase: rest.passphrase }, pathOf(rest), warn);
}

/** Clients need a run in which both CAs are trusted, and then one in which the new one signs. */
export function refuseSkippedPhase(
    { pki: present }: Identity,
    names: string[],
    retired: PkiState["retired"] = [],
): void {
    if (!present) return;
    const [signer, next = ""] = [signerOf(present), names[0]];
    const isKnown = [...present.authorities, ...retired].some(({ name }) => name === next);
    if ((isKnown && names.includes(signer.name)) || lifeOf(signer).to < Date.now()) return;
    const from = present.authorities.map(({ name }) => name);
    const phases = [[signer.name, next], [next, signer.name], [next]].slice(from.includes(next) ? 1 : 0);
    throw new Diagnosis(
        "ca-phase-skipped",
        `\`certificates.authorities\` goes from ${JSON.stringify(from)} to ${JSON.stringify(names)} at once, which would cut ` +
            `clients off. Run \`pulumi up\` to its end with each of these in turn: ${phases.map((phase) => JSON.stringify(phase)).join(", then ")}.`,
    );
}

async function refuseOtherCa(olds: PkiState, wanted: WantedAuthority, run: Run): Promise<void> {
    const stored = allOf(olds).find(({ name }) => name === wanted.name)?.clientCa;
    const { cert, key, passphrase } = wanted;
    if (!stored || (cert === undefined && key === undefined)) return;
    const { holdsCa } = await import("../../etcd/pki/own-ca.js");
    const cure = "To use the new one, list it under a new name, and rotate to that name.";
    if (holdsCa({ cert: cert ?? "", key: key ?? "", passphrase }, stored)) {
        // The stored chain stays even if it has expired since, or if there is now a better one.
        const own = await ownCaOf(wanted).catch(() => stored);
        if (own && !stored.cert.startsWith(own.cert))
            run.log("warning", `\`${pathOf(wanted)}.cert\` holds a new chain beside the one that is in use. ${cure}`);
        return;
    }
    // Text that is no CA has an error of its own.
    await ownCaOf(wanted);
    throw new Diagnosis(
        "ca-name-reused",
        `\`${pathOf(wanted)}.cert\` is not the certificate that the name "${wanted.name}" has stood for, and the members do not trust it. ` +
            `Put the earlier one back under "${wanted.name}", or write that name alone. ${cure}`,
    );
}
