import { isDeepStrictEqual } from "node:util";
import { Diagnosis } from "../../base/diagnosis";
import { lifeOf, signerOf, type Authority } from "../../etcd/pki/pki";
import type { AdoptOptions } from "../../spec/parts/adoption";
import { authoritiesOf, type Identity } from "../../spec/spec";
import { known, type Previewed } from "../../spec/unknown";
import type { Run } from "../host/run";
import { isAdoptedFrom, otherCasOf } from "./adopted-ca";
import { needsRefresh, refuseOtherCa } from "./authorities";
import { type PkiInputs, type PkiState, allOf } from "./pki-state";

/** Once `adopt` is taken out, the further CAs stay as they were. */
export function withOtherCas(stored: Authority[], adopt: AdoptOptions | undefined): Promise<Authority[]> {
    const all = stored.map(async (authority) =>
        adopt && (await isAdoptedFrom(adopt, authority))
            ? { ...authority, otherCas: await otherCasOf(adopt) }
            : authority,
    );
    return Promise.all(all);
}

/** It throws if the list cannot follow the stored one. */
export async function diffAuthorities(olds: PkiState, news: Previewed<PkiInputs>, run: Run): Promise<boolean> {
    const wanted = known(news.authorities);
    if (!wanted) return true;
    const names = wanted.map(({ name }) => name);
    refuseSkippedPhase(olds.identity, names, olds.retired);
    let isStale = false;
    for (const authority of wanted) {
        const stored = allOf(olds).find(({ name }) => name === authority.name);
        if (stored) await refuseOtherCa(stored, authority, run.warner());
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
