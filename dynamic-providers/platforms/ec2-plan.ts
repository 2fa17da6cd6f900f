// Remembers each slot's subnet and the default image, so that neither changes unless the user changes it.
// Its `check` also stops a preview at what AWS would refuse halfway through the update.
import type { Hooks } from "../host/hooks";
import { changed, known, UNKNOWN, type Previewed } from "../../spec/unknown";

export type Subnet = Record<"id" | "zone" | "vpc", string>;

export interface Ec2PlanState {
    size: number;
    subnets: Subnet[];
    architecture: string;
    /** The user's image, or else the newest default, or why that was not found. */
    offered: { ami?: string; failure?: string; isDefault: boolean };
    // An earlier release stored none of these.
    instanceType?: string;
    /** The zones that offer that type, if AWS has said. */
    zonesWithType?: string[];
    /** Where an instance needs a public address to reach SSM. */
    publicSubnets?: string[];
    /** Where no way to SSM was found. */
    cutOffSubnets?: string[];
    /** The user's own profile. */
    instanceProfile?: string;
    hasNoProfile?: boolean;
    // `check` fills in the rest, because a preview uses the checked inputs as outputs.
    slots: Subnet[];
    /** A subnet in each zone that has ever had a member. Removing one would replace the load balancer. */
    zones: Subnet[];
    ami: string;
    /** For each architecture, the default image at its first use. */
    defaults: Record<string, string>;
}

/**
 * A slot keeps its subnet if it can, or else its zone. A new slot goes to the zone with the fewest slots. After a shrink,
 * and once a zone is added to those that were `offered`, slots also move out of a zone whose loss would cost the quorum.
 */
export function placeSlots(size: number, subnets: Subnet[], earlier: Subnet[], offered = subnets): Subnet[] {
    const sorted = subnets.toSorted((a, b) => `${a.zone} ${a.id}`.localeCompare(`${b.zone} ${b.id}`));
    const slots = Array.from({ length: size }, (_, slot) => {
        const was = earlier[slot];
        return sorted.find(({ id }) => id === was?.id) ?? sorted.find(({ zone }) => zone === was?.zone);
    });
    const load = ({ zone }: Subnet): number => slots.filter((other) => other?.zone === zone).length;
    for (const slot of slots.keys()) slots[slot] ??= sorted.toSorted((a, b) => load(a) - load(b))[0];
    const hasNewZone = subnets.some(({ zone }) => !offered.some((was) => was.zone === zone));
    if (size < earlier.length || hasNewZone) {
        // Of equals, a subnet that has had a member is known to work.
        const choices = [...sorted.filter(({ id }) => earlier.some((was) => was.id === id)), ...sorted];
        for (const [slot, subnet] of [...slots.entries()].reverse()) {
            const [emptiest] = choices.toSorted((a, b) => load(a) - load(b));
            if (subnet && emptiest && load(subnet) >= size / 2 && load(emptiest) + 1 < load(subnet))
                slots[slot] = emptiest;
        }
    }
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
        const slots = size && subnets && placeSlots(size, subnets, olds.slots ?? [], known(olds.subnets));
        if (slots) {
            requireType(slots, olds, news);
            for (const warning of warningsOf(slots, olds, news)) run.log("warning", warning);
        }
        const defaults = {
            ...(offered?.isDefault && offered.ami && architecture && { [architecture]: offered.ami }),
            ...olds.defaults,
        };
        const ami = offered?.isDefault ? defaults[architecture ?? ""] : offered?.ami;
        if (!ami && offered?.failure !== undefined) {
            throw new Error(
                `The default image, Amazon Linux 2023, was not found: ${offered.failure.trim()} Pass \`ami\`.`,
            );
        }
        const used = [...(olds.zones ?? []), ...(slots || [])];
        const zones = used.filter((subnet, index) => used.findIndex(({ zone }) => zone === subnet.zone) === index);
        return { ...news, slots: slots || UNKNOWN, zones: slots ? zones : UNKNOWN, ami: ami ?? UNKNOWN, defaults };
    },
    diff(_id, olds, news) {
        const keys = ["slots", "zones", "ami", "defaults", "publicSubnets"] as const;
        return { changes: changed({ publicSubnets: [], ...olds }, { publicSubnets: [], ...news }, keys).length > 0 };
    },
    create: (inputs) => ({ id: "plan", state: inputs }),
    update: (_id, _olds, news) => news,
};

type Olds = Partial<Ec2PlanState>;
type News = Previewed<Ec2PlanState>;

const listed = (values: string[]): string => [...new Set(values)].join(", ");

/** Only for the slots that get a new instance. One that runs may have a type that its zone no longer offers. */
function requireType(slots: Subnet[], olds: Olds, news: News): void {
    const [type, zones] = [known(news.instanceType), known(news.zonesWithType)];
    if (!type || !zones) return;
    const isNewType = type !== (olds.instanceType ?? type);
    const lacking = slots.filter(
        ({ id, zone }, slot) => !zones.includes(zone) && (isNewType || id !== olds.slots?.[slot]?.id),
    );
    if (lacking.length === 0) return;
    throw new Error(
        `\`instanceType\` is "${type}", which AWS does not offer in ${listed(lacking.map(({ zone }) => zone))}. ` +
            `Pass another type, or take ${listed(lacking.map(({ id }) => id))} out of \`subnetIds\`.`,
    );
}

function warningsOf(slots: Subnet[], olds: Olds, news: News): string[] {
    const warnings: string[] = [];
    const isNew = (id: string): boolean => !olds.slots?.some((earlier) => earlier.id === id);
    const cutOff = slots.map(({ id }) => id).filter((id) => isNew(id) && known(news.cutOffSubnets)?.includes(id));
    if (cutOff.length > 0) {
        warnings.push(
            `\`subnetIds\` has ${listed(cutOff)}, from where an instance seems to have no way to SSM. Add a route to a NAT ` +
                "gateway, or the `ssm` and `ssmmessages` VPC endpoints, or set `ssh.via`. If this program creates them, " +
                "list them in the Cluster's `dependsOn`.",
        );
    }
    // The AWS provider takes a profile that is left out for one that it should not manage.
    if (olds.instanceProfile && news.hasNoProfile === true) {
        warnings.push(
            `\`instanceProfile\` was removed, but the instances that exist keep the profile "${olds.instanceProfile}". ` +
                "To take it away, pass a profile that allows nothing, or name the nodes in `replace`.",
        );
    }
    return warnings;
}
