// Which hosts a cluster uses, if it does not need them all.
import { clipped } from "../../../base/shown";
import type { HostArgs } from "./args";

type Zoned = Pick<HostArgs, "name" | "zone">;

/**
 * Takes the first host of each zone, then the second, and so on. So a smaller cluster has only hosts of a larger one.
 * The zones take turns in the order of their names, so a host that leaves the list is replaced from its own zone.
 * The result keeps the list's order, which the outputs follow, so that a new `zone` alone does not change them.
 */
export function pickHosts<Host extends Zoned>(byName: Host[], size: number): Host[] {
    const turnOf = (host: Host): number => byName.filter(({ zone }) => zone === host.zone).indexOf(host);
    const picked = byName
        .toSorted((a, b) => turnOf(a) - turnOf(b) || (a.zone ?? "").localeCompare(b.zone ?? "", "en"))
        .slice(0, size);
    return byName.filter((host) => picked.includes(host));
}

/** A message without its subject. */
export function whyPartlyZoned(hosts: Zoned[]): string | undefined {
    const without = hosts.find(({ zone }) => zone === undefined);
    if (!without || hosts.every(({ zone }) => zone === undefined)) return undefined;
    return `has no \`zone\` for "${clipped(without.name)}". Pass one for every host, or for none.`;
}
