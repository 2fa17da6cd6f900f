/** What the user can do about an error. Each front end has its own words for it. */
export type Cure =
    /** Recreate a resource that is gone. With `instance`, that machine is only suspected to be gone. */
    | { code: "refresh"; instance?: string }
    /** Replace the stored SSH key or Kubernetes token with the current one. */
    | { code: "store-login"; of: "key" | "token" };

/** An error whose message the front end completes with advice. Whoever wraps one must pass its `cures` on. */
export class Curable extends Error {
    constructor(
        message: string,
        readonly cures: readonly Cure[] = [],
    ) {
        super(message);
    }
}

export const curesOf = (error: unknown): readonly Cure[] => (error instanceof Curable ? error.cures : []);

/** The node was reached and turned us away: a rejected SSH login, a wrong host key, or a Kubernetes 401 or 403. */
export class Refused extends Curable {}

/** Thrown where a node cannot join until a person has changed something. The join is not tried again. */
export class Unfit extends Error {}

/** Thrown by `writeTicket` and `erase` where the node's ticket is not the one that the caller has seen. */
export class TicketChanged extends Error {
    constructor() {
        super("another run has changed its configuration file since this run read it");
    }
}
