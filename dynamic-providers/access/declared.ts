import type { DeclaredAccess } from "../../spec/spec";

/**
 * What the program declares for a cluster before it yields to the event loop. Users, Roles and certificates depend on
 * Membership, so it cannot learn of them from their resources. This is a hint: only a resource's delete revokes it.
 */
export interface Declared extends DeclaredAccess, Labels {}

export interface Labels {
    /** One for each User, Role and certificate. */
    credentials: string[];
    /** The labels that certificates had under the names of their `aliases`. */
    renamed: string[];
    /** The program may have more credentials. */
    isPartial?: true;
}

const REISSUED = " with reissue ";

export const reissued = (label: string, reissue: string | undefined): string =>
    reissue === undefined ? label : label + REISSUED + reissue;

/** Whether a credential is known to have left the program. Removing `reissue` does not count, and one with no label never does. */
export function hasLeft(label: string | undefined, { credentials, renamed, isPartial }: Labels): boolean {
    if (label === undefined || isPartial) return false;
    return ![...credentials, ...renamed].some((other) => label === other || label.startsWith(other + REISSUED));
}

export const isCertificateLabel = (label: string): boolean => label.startsWith("certificate ");
