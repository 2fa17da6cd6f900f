// A cluster's epoch lists the stacks that have reclaimed it, oldest first. The last of them owns it, and the stack that
// founded it owns it while the list is empty. The list is in etcd, in every ticket and in the status.

import type { Observed } from "../observed";

/** A `claiming` stack has yet to take the cluster. A `superseded` one has had it, and never gets it back. */
export type Standing = "owner" | "claiming" | "superseded";

export const isSameEpoch = (one: string[] = [], other: string[] = []): boolean => one.join("\n") === other.join("\n");

/** The longest list. With no quorum two stacks can each add themselves on another node, so a tie has a fixed winner. */
export function epochOf({ nodes, epoch = [] }: Observed, stored: string[] = []): string[] {
    const isLater = (one: string[], other: string[]): boolean =>
        one.length === other.length ? one.join("\n") > other.join("\n") : one.length > other.length;
    return [epoch, ...nodes.map(({ ticket }) => ticket?.epoch ?? [])].reduce(
        (latest, list) => (isLater(list, latest) ? list : latest),
        stored,
    );
}

/** `claimant` is undefined for the stack that founded the cluster. */
export function standingOf(observed: Observed, claimant: string | undefined, stored: string[] = []): Standing {
    const epoch = epochOf(observed, stored);
    if (epoch.at(-1) === claimant) return "owner";
    return claimant === undefined || [...epoch, ...stored].includes(claimant) ? "superseded" : "claiming";
}

/** A claimant is its stack's label, and a random part after `#`. */
export const stackOf = (claimant = ""): string => claimant.replace(/#.*/, "");
