import type { Desired } from "../desired";
import type { ObservedNode } from "../observed";

/** Whether a node's certificates would do for a new ticket. With an outside signer it keeps them, so a restart needs no signer. */
export function hasFitCertificates(
    { ticket, certificates, renamed }: Pick<ObservedNode, "ticket" | "certificates" | "renamed">,
    { authorities: [signer], leaves }: Desired,
): boolean {
    const isCurrent = ticket !== undefined && !ticket.released && ticket.signer === signer && ticket.leaves === leaves;
    return isCurrent && !renamed && (certificates?.state ?? "due") === "due";
}
