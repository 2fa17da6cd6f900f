// Requires `auth` and `version` where leaving them out would leave a cluster open or change its version.
import { Diagnosis } from "../../base/diagnosis";
import type { Observed } from "../../planner/observed";
import { isCertificateLabel } from "../access/declared";
import type { MembershipInputs, MembershipState } from "./membership-state";
import { known, type Previewed } from "../../spec/unknown";

const authNotChosen = (harm: string, exception: string): Diagnosis =>
    new Diagnosis(
        "auth-not-chosen",
        `The cluster's auth is off, so ${harm}. Set \`auth: true\` on the Cluster, or write \`auth: false\` if ${exception}.`,
    );

export const rolesWithoutAuth = (): Diagnosis =>
    authNotChosen("a User or a Role would limit nobody: every certificate may do anything", "you want it off");

/** `isAuthOn` is undefined if that cannot be told. */
export function requireAuthChoice(
    olds: MembershipState | undefined,
    news: Previewed<MembershipInputs>,
    isAuthOn: boolean | undefined,
): void {
    const options = known(news.options);
    if (!options || options.auth !== undefined || isAuthOn !== false) return;
    if (known(news.declared)?.credentials.some((label) => !isCertificateLabel(label))) throw rolesWithoutAuth();
    const had = olds?.options.authorities ?? known(news.reclaim)?.kit.spec.authorities;
    const added = known(news.ownAuthorities)?.find((name) => !had?.includes(name));
    if (added === undefined) return;
    throw authNotChosen(
        `every certificate that your CA "${added}" has signed, for anyone, could do anything`,
        "that CA signs for this cluster alone",
    );
}

/** The Release resource remembers the last version asked for, and cannot know whether the members got there. */
export function requireVersionChoice(
    olds: MembershipState | undefined,
    news: Previewed<MembershipInputs>,
    { nodes }: Pick<Observed, "nodes">,
): void {
    const version = known(news.version);
    if (news.isVersionImplied !== true || !olds?.clusterId || !version || version === olds.version) return;
    if (nodes.every(({ ticket }) => !ticket || ticket.released || ticket.version === version)) return;
    throw new Diagnosis(
        "version-not-chosen",
        `\`version\` was taken out before the change from ${olds.version} to ${version} had finished. ` +
            "Set it to one of the two, and take it out after a `pulumi up` has succeeded.",
    );
}
