// The CAs and the passwords. A new one is stored here before any member hears of it, so no interruption can lose it.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import type { Identity } from "../../spec/spec";
import { known } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import { adoptedAuthority } from "./adopted-ca";
import { authOfAdopted, checkAdoption, loginToAdopted } from "./adoption";
import { provideAuthorities, requireUsable } from "./authorities";
import { dueRotations, providePasswords, refuseOtherLogin } from "./passwords";
import { type PkiInputs, type PkiState, allOf } from "./pki-state";
import { withOtherCas, diffAuthorities } from "./rotation";

export const pki: Hooks<PkiInputs, PkiState> = {
    async check(olds, news, run) {
        const warn = run.warner();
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
        return { changes: (olds.tls && (await diffAuthorities(olds, news, run))) || hasNewLogin };
    },

    async create(inputs, run) {
        const { tls, authorities, keyType, adopt, reclaim } = inputs;
        if (reclaim) {
            // The claimant is stored before any node hears of it, so the run after a kill knows the cluster for its own.
            const claimant = `${reclaim.stack}#${randomBytes(8).toString("hex")}`;
            // The kit may be older than a rotation, or than the package's own certificate.
            const kept = allOf(reclaim).map(({ name }) => authorities.find((other) => other.name === name) ?? { name });
            const pki = reclaim.identity.pki && {
                authorities: await provideAuthorities(kept, allOf(reclaim), keyType, run.warner()),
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
                          run.warner(),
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
        const authorities = await provideAuthorities(news.authorities, stored, news.keyType, run.warner());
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

function loginsOf({ login, rotations, adopt }: PkiInputs, stored?: Identity): Pick<Identity, "passwords" | "adopted"> {
    return {
        passwords: login === "password" ? providePasswords(stored?.passwords, rotations) : undefined,
        adopted: loginToAdopted(adopt),
    };
}
