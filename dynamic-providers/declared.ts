import type { DeclaredAccess } from "../reconciler/cluster";

/**
 * What the program declares for a cluster without waiting for anything. Users, Roles and certificates depend on
 * Membership, so it cannot learn of them from their resources. This is a hint: only a resource's delete revokes it.
 */
export interface Declared extends DeclaredAccess {
    /** A label for each User, Role and certificate. */
    credentials: string[];
}

export const isCertificateLabel = (label: string): boolean => label.startsWith("certificate ");
