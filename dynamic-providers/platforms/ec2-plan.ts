// Remembers each slot's subnet and the default image, so that neither changes unless the user changes it.
import type { Hooks } from "../host/hooks";
import { changed, known, UNKNOWN } from "../../spec/unknown";

export type Subnet = Record<"id" | "zone" | "vpc", string>;

export interface Ec2PlanState {
    size: number;
    /** Proxies have no quorum to lose, so they need no warning about zones. */
    isForProxies?: true;
    subnets: Subnet[];
    architecture: string;
    /** The user's image, or else the newest default. */
    offered: { ami: string; isDefault: boolean };
    // `check` fills in the rest, because a preview uses the checked inputs as outputs.
    slots: Subnet[];
    /** A subnet in each zone that has ever had a member. Removing one would replace the load balancer. */
    zones: Subnet[];
    ami: string;
    /** For each architecture, the default image at its first use. */
    defaults: Record<string, string>;
}

/** A slot keeps its subnet if it can, or else its zone. A new slot goes to the zone with the fewest slots. */
export function placeSlots(size: number, subnets: Subnet[], earlier: Subnet[]): Subnet[] {
    const sorted = subnets.toSorted((a, b) => `${a.zone} ${a.id}`.localeCompare(`${b.zone} ${b.id}`));
    const slots = Array.from({ length: size }, (_, slot) => {
        const was = earlier[slot];
        return sorted.find(({ id }) => id === was?.id) ?? sorted.find(({ zone }) => zone === was?.zone);
    });
    const load = ({ zone }: Subnet): number => slots.filter((other) => other?.zone === zone).length;
    for (const slot of slots.keys()) slots[slot] ??= sorted.toSorted((a, b) => load(a) - load(b))[0];
    return slots.filter((subnet) => subnet !== undefined);
}

export const ec2Plan: Hooks<Ec2PlanState, Ec2PlanState> = {
    check(olds, news, run) {
        const [size, subnets, architecture, offered] = [
            known(news.size),
            known(news.subnets),
            known(news.architecture),
            known(news.offered),
        ];
        if (new Set([...(subnets ?? []), ...(olds.slots ?? [])].map(({ vpc }) => vpc)).size > 1) {
            throw new Error(
                "`subnetIds` has a subnet of another VPC than the cluster's other subnets. Pass subnets of one VPC.",
            );
        }
        const slots = size && subnets && placeSlots(size, subnets, olds.slots ?? []);
        const isNewQuorum = !olds.slots && !news.isForProxies;
        if (slots && isNewQuorum && slots.length > 1 && new Set(slots.map(({ zone }) => zone)).size < 3) {
            run.log("warning", "`subnetIds` has fewer than three zones, so the loss of one can cost the quorum.");
        }
        const defaults = {
            ...(offered?.isDefault && architecture && { [architecture]: offered.ami }),
            ...olds.defaults,
        };
        const ami = offered?.isDefault ? defaults[architecture ?? ""] : offered?.ami;
        const used = [...(olds.zones ?? []), ...(slots || [])];
        const zones = used.filter((subnet, index) => used.findIndex(({ zone }) => zone === subnet.zone) === index);
        return { ...news, slots: slots || UNKNOWN, zones: slots ? zones : UNKNOWN, ami: ami ?? UNKNOWN, defaults };
    },
    diff: (_id, olds, news) => ({ changes: changed(olds, news, ["slots", "zones", "ami", "defaults"]).length > 0 }),
    create: (inputs) => ({ id: "plan", state: inputs }),
    update: (_id, _olds, news) => news,
};
