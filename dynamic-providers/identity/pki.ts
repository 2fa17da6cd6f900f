// The CAs and the passwords. A new one is stored here before any member hears of it, so no interruption can lose it.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import { lifeOf, signerOf, type Authority, type KeyType } from "../../etcd/pki/pki";
import type { AdoptOptions } from "../../spec/parts/adoption";
import type { Rotations } from "../../spec/parts/login";
import { authoritiesOf, type Identity } from "../../spec/spec";
import { known, type Previewed } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import {
    adoptedAuthority,
    authOfAdopted,
    checkAdoption,
    isAdoptedFrom,
    loginToAdopted,
    otherCasOf,
} from "./adopted-ca";
import { needsRefresh, provideAuthorities, refuseOtherCa, requireUsable, type WantedAuthority } from "./authorities";
import { dueRotations, providePasswords, refuseOtherLogin } from "./passwords";

export interface PkiInputs {
    tls: boolean;
    authorities: WantedAuthority[];
    /** Of the CAs that the package makes from now on. */
    keyType?: KeyType;
    login?: string;
    rotations?: Rotations;
    /** Its CAs are read only when the Pki is created. */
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
        const warn = warnerOf(run);
        const [login, reclaimed] = [known(news.login), known(news.reclaim)?.identity];
        if (reclaimed && !olds.authorities) {
            refuseOtherLogin(reclaimed, login);
            for (const which of dueRotations(reclaimed.passwords, known(news.rotations))) warn(ROTATION_NOTICES[which]);
        }
        // This runs in `check`, so that a wrong id or CA is refused before anything is stored or provisioned.
        const adopt = (olds.authorities ?? news.reclaim) ? undefined : known(news.adopt);
        if (adopt) await checkAdoption(adopt, login, run.connections, warn);
        for (const authority of known(news.authorities) ?? []) {
            // A known CA is not checked again: if it has expired, that must not block the rotation that replaces it.
            if (olds.authorities?.some((old) => isDeepStrictEqual(old, authority))) continue;
            // Nor is a known signer, which may be down.
            const isKnown = (olds.authorities ?? reclaimed?.pki?.authorities)?.some(
                ({ name }) => name === authority.name,
            );
            if (!(isKnown && (authority.vault ?? authority.command)))
                await requireUsable(authority, known(news.keyType), warn);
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
        const { passwords, adopted } = olds.identity;
        refuseOtherLogin(olds.identity, known(news.login));
        const rotated = dueRotations(passwords, known(news.rotations));
        for (const which of rotated) run.log("warning", ROTATION_NOTICES[which]);
        const hasNewLogin =
            rotated.length > 0 ||
            (news.login === "password" && !passwords) ||
            (news.adopt !== undefined && !known(news.adopt)) ||
            !isDeepStrictEqual(adopted, loginToAdopted(known(news.adopt)));
        return { changes: (olds.tls && (await hasNewAuthorities(olds, news, run))) || hasNewLogin };
    },

    async create(inputs, run) {
        const { tls, authorities, keyType, adopt, reclaim } = inputs;
        if (reclaim) {
            // The claimant is stored before any node hears of it, so the run after a kill knows the cluster for its own.
            const claimant = `${reclaim.stack}#${randomBytes(8).toString("hex")}`;
            // The kit may be older than a rotation, or than the package's own certificate.
            const kept = allOf(reclaim).map(({ name }) => authorities.find((other) => other.name === name) ?? { name });
            const pki = reclaim.identity.pki && {
                authorities: await provideAuthorities(kept, allOf(reclaim), keyType, warnerOf(run)),
            };
            const identity = { ...reclaim.identity, ...loginsOf(inputs, reclaim.identity), pki, claimant };
            return { id: identity.token, state: { tls, identity, retired: [] } };
        }
        const adopted = adopt && (await adoptedAuthority(authorities[0]?.name ?? "", adopt));
        const identity: Identity = {
            token: randomBytes(16).toString("hex"),
            signingKey: randomBytes(32).toString("base64"),
            pki: tls
                ? {
                      authorities: await provideAuthorities(
                          authorities,
                          adopted ? [adopted] : [],
                          keyType,
                          warnerOf(run),
                      ),
                  }
                : undefined,
            ...loginsOf(inputs),
            ...(adopt && (await authOfAdopted(adopt, run.connections))),
            hasStrictTls: (tls && !adopt) || undefined,
        };
        return { id: identity.token, state: { tls, identity, retired: [] } };
    },

    async update(_id, olds, news, run) {
        const identity = { ...olds.identity, ...loginsOf(news, olds.identity) };
        if (!olds.tls) return { ...olds, identity };
        const stored = await withOtherCas(allOf(olds), news.adopt);
        const authorities = await provideAuthorities(news.authorities, stored, news.keyType, warnerOf(run));
        const retired = [...allOf(olds), ...olds.retired].flatMap(({ name }) =>
            authorities.some((authority) => authority.name === name) ? [] : { name },
        );
        return { tls: olds.tls, identity: { ...identity, pki: { authorities } }, retired };
    },
};

const CLOSING =
    "The members then restart one by one, to close the old password's connections. With one or two, service pauses.";
const ROTATION_NOTICES = {
    root: `The package's own password is rotated, and that of etcd's user "root" is not. ${CLOSING} Save the kit again afterwards.`,
    client: `\`clientPassword\` is rotated, and its clients lose access until they have the new one. ${CLOSING}`,
};

const allOf = ({ identity }: Pick<PkiState, "identity">): Authority[] => identity.pki?.authorities ?? [];

const warnerOf =
    (run: Run) =>
    (line: string): void => {
        run.log("warning", line);
    };

function loginsOf({ login, rotations, adopt }: PkiInputs, stored?: Identity): Pick<Identity, "passwords" | "adopted"> {
    return {
        passwords: login === "password" ? providePasswords(stored?.passwords, rotations) : undefined,
        adopted: loginToAdopted(adopt),
    };
}

/** Once `adopt` is taken out, the further CAs stay as they were. */
function withOtherCas(stored: Authority[], adopt: AdoptOptions | undefined): Promise<Authority[]> {
    const all = stored.map(async (authority) =>
        adopt && (await isAdoptedFrom(adopt, authority))
            ? { ...authority, otherCas: await otherCasOf(adopt) }
            : authority,
    );
    return Promise.all(all);
}

/** It throws if the list cannot follow the stored one. */
async function hasNewAuthorities(olds: PkiState, news: Previewed<PkiInputs>, run: Run): Promise<boolean> {
    const wanted = known(news.authorities);
    if (!wanted) return true;
    const names = wanted.map(({ name }) => name);
    refuseSkippedPhase(olds.identity, names, olds.retired);
    let isStale = false;
    for (const authority of wanted) {
        const stored = allOf(olds).find(({ name }) => name === authority.name);
        if (stored) await refuseOtherCa(stored, authority, warnerOf(run));
        isStale ||= stored !== undefined && needsRefresh(stored, authority);
    }
    const adopt = known(news.adopt);
    const [first, second] = allOf(olds);
    const isFirst = adopt && first && !second && olds.retired.length === 0;
    if (isFirst && !((await isAdoptedFrom(adopt, first)) && adopt.peerName === first.peerName)) {
        run.log(
            "warning",
            "`adopt.ca`, `adopt.peerCa` or `adopt.peerName` has changed, but the Cluster keeps the CAs that it was created with. " +
                "To use the new ones while no new member has joined, run `pulumi destroy` and then `pulumi up`.",
        );
    }
    const hasOtherCas = (await withOtherCas(allOf(olds), adopt)).some(
        ({ otherCas }, index) => otherCas !== allOf(olds)[index]?.otherCas,
    );
    if (hasOtherCas)
        run.log(
            "warning",
            "`adopt.otherCas` has changed. The members restart one by one to read it. With one or two, service pauses.",
        );
    for (const { name } of olds.retired.filter((retired) => names.includes(retired.name))) {
        run.log(
            "warning",
            `The CA "${name}" was dropped. If a run has finished without it, its key is gone, and the name now stands for a new CA.`,
        );
    }
    // State of format 1 holds the keys of retired CAs, and an update drops them.
    const holdsOldKeys = olds.retired.some((retired) => "clientCa" in retired);
    return isStale || hasOtherCas || holdsOldKeys || !isDeepStrictEqual(names, authoritiesOf(olds.identity));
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
