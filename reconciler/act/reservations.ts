// Lets the platform find a host, a volume and an image for the nodes that wait for their turn, side by side.
import type { NodeLink } from "../run/fleet";

/** A reservation only saves time, so its errors are dropped. The node's own start meets the same cause, and reports it. */
export class Reservations {
    private readonly made = new Set<NodeLink>();

    async make(links: NodeLink[]): Promise<void> {
        const fresh = links.filter((link) => !this.made.has(link));
        for (const link of fresh) this.made.add(link);
        await Promise.allSettled(fresh.map(async (link) => (await link.driver()).reserve?.()));
    }

    async cancel(): Promise<void> {
        await Promise.allSettled([...this.made].map(async (link) => (await link.driver()).cancelReservation?.()));
    }
}
