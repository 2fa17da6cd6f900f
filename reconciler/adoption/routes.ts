// Chooses the URL at which this machine reaches an adopted member. A member may advertise any number of URLs: some on
// its own loopback, some behind NAT, and some of a load balancer. Only one that answers as that member will do.
import { Diagnosis } from "../../base/diagnosis";
import type { MemberInfo } from "../../etcd/client/admin";
import type { Dialler } from "./dialler";

export interface AdoptedCluster {
    clusterId: string;
    members: Pick<MemberInfo, "id" | "name" | "clientUrls">[];
    endpoints: string[];
}

export interface Route {
    name: string;
    /** If no URL answers, the one to go on trying. */
    clientUrl: string;
    /** Set if no URL answers as the member. */
    misses?: Miss[];
}

interface Miss {
    url: string;
    evidence: string;
    /** Set if something else than this member answers there. */
    leadsTo?: "another" | "several";
}

/** `stored` is the URL that an earlier run chose. It stays for as long as it works. */
export async function routeTo(
    { id, name, clientUrls }: AdoptedCluster["members"][number],
    stored: string | undefined,
    cluster: AdoptedCluster,
    dialler: Dialler,
): Promise<Route> {
    const isShared = (url: string): boolean =>
        cluster.members.some((other) => other.id !== id && other.clientUrls.includes(url));
    const own = clientUrls.filter((url) => !isShared(url));
    const misses = new Map<string, Miss>();
    for (const urls of [stored === undefined ? [] : [stored], own, [...cluster.endpoints, ...clientUrls]]) {
        // All are dialled at once, since each may take its whole deadline to fail.
        const tries = urls.map((url) => ({ url, miss: missAt(url, id, !own.includes(url), cluster, dialler) }));
        for (const { url, miss } of tries) {
            const found = await miss;
            if (!found) return { name, clientUrl: url };
            misses.set(url, found);
        }
    }
    const silent = [...own, ...clientUrls].find((url) => dialler.hasOurScheme(url) && !misses.get(url)?.leadsTo);
    return { name, clientUrl: stored ?? silent ?? clientUrls[0] ?? "", misses: [...misses.values()] };
}

async function missAt(
    url: string,
    memberId: string,
    mayBeBalancer: boolean,
    { clusterId, members }: AdoptedCluster,
    dialler: Dialler,
): Promise<Miss | undefined> {
    if (!dialler.hasOurScheme(url)) return { url, evidence: `was not dialled, since it is not ${dialler.scheme}` };
    const reply = await dialler.ask(url);
    if ("fault" in reply) return { url, evidence: `does not answer: ${reply.fault.evidence}` };
    if (reply.status.clusterId !== clusterId)
        return { url, leadsTo: "another", evidence: `answers as a member of the cluster ${reply.status.clusterId}` };

    const ids = mayBeBalancer && members.length > 1 ? await dialler.membersBehind(url) : [reply.status.memberId];
    const names = ids.map((id) => members.find((member) => member.id === id)?.name ?? id).sort();
    if (ids.length > 1) return { url, leadsTo: "several", evidence: `answers in turn as ${names.join(", ")}` };
    return ids[0] === memberId ? undefined : { url, leadsTo: "another", evidence: `answers as ${names.join()}` };
}

/** Undefined if every member was reached. */
export function unreachedError(routes: Route[]): Diagnosis | undefined {
    const lost = routes.filter(({ misses }) => misses);
    if (lost.length === 0) return undefined;
    const evidence = lost
        .flatMap(({ name, misses = [] }) => [`  ${name}:`, ...misses.map((miss) => `    ${miss.url} ${miss.evidence}`)])
        .join("\n");
    const balancer = lost.flatMap(({ misses = [] }) => misses).find(({ leadsTo }) => leadsTo === "several");
    if (balancer) return balancerError(`${balancer.url} is a load balancer`, `\n${evidence}\n`);
    return new Diagnosis(
        "adopt-member-unreachable",
        `This machine reaches no URL of ${lost.map(({ name }) => name).join(", ")}, in the cluster to adopt:\n${evidence}\n` +
            "If a member runs, add a URL at which this machine reaches it to `adopt.endpoints`. If it is down, start it. " +
            "If it is gone for good, remove it with `etcdctl member remove`.",
    );
}

export function balancerError(cause: string, evidence = " "): Diagnosis {
    return new Diagnosis(
        "adopt-balancer",
        `${cause}, and the package must reach each member of the cluster to adopt by itself.${evidence}` +
            "In `adopt.endpoints`, list a URL for each member that leads to that member alone.",
    );
}
