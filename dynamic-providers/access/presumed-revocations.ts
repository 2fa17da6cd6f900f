// Credentials are deleted after Membership has stored its state, which must list them in case every node is lost.
import type { Copy } from "../../reconciler/stored/copies";
import type { Revocation } from "../../spec/status";
import type { MembershipState } from "../cluster/membership-state";
import { hasLeft, type Declared } from "./declared";

/** What the rest of this run is about to revoke. */
export function presumeRevocations(copies: Copy[], declared: Declared): Revocation[] {
    return copies.flatMap(({ declaredAs, revokes, of, hasPassword }) => {
        const losesPassword = hasPassword && declared.users.some((user) => user.name === of?.name && !user.hasPassword);
        return hasLeft(declaredAs, declared) || losesPassword ? revokes : [];
    });
}

export function lacksAny({ revoked = [], presumedRevoked = [] }: MembershipState, entries: Revocation[]): boolean {
    const stored = new Set([...revoked, ...presumedRevoked].map(subjectOf));
    return entries.some((entry) => !stored.has(subjectOf(entry)));
}

/** A restore deletes a user or a role by its name, however often that has been deleted. */
const subjectOf = ({ kind, name, id }: Revocation): string => `${kind} ${kind === "certificate" ? id : name}`;
