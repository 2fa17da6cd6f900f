// Which loss of a place the voters would survive.
import type { Observed } from "../../planner/observed";
import { majority } from "../../planner/view";
import type { NodeLocation, NodeSpec } from "../../spec/node-spec";
import type { ClusterMember, Status } from "../../spec/status";
import { counted } from "../../base/shown";

/** By the name of each voter. A place that is not known is left out. */
export type Locations = Record<string, NodeLocation>;

type Kind = keyof NodeLocation;

const ON_PODS = (argument: string): string =>
    `Set \`${argument}: "required"\`, and add all of those but one to \`replace\`.`;
const CURES: Record<string, Partial<Record<Kind, string>> | undefined> = {
    kubernetes: { host: ON_PODS("spread"), zone: ON_PODS("zones") },
    ssh: { zone: "List hosts from at least three zones in `hosts`, with fewer than half of them in any one." },
    ec2: {
        zone: "Add a subnet of another zone to `subnetIds`, which needs at least three zones. Members then move there.",
    },
};

/** A pod has no host while it is down, and only some users may read a host's zone. So what was known before is kept. */
export function locationsOf(
    members: Pick<ClusterMember, "name">[],
    { observed, nodes }: { observed: Observed; nodes: NodeSpec[] },
    earlier: Status["locations"] = {},
): Locations {
    const entries = members.map(({ name }): [string, NodeLocation] => {
        const spec = nodes.find((node) => node.name === name);
        const seen = observed.nodes.find(({ id }) => id === spec?.id)?.location;
        const isAsBefore = !seen || (seen.host === earlier[name]?.host && !seen.zone);
        const { host, zone } = spec?.location ?? (isAsBefore ? earlier[name] : undefined) ?? seen ?? {};
        return [name, { ...(host && { host }), ...(zone && { zone }) }];
    });
    return Object.fromEntries(entries);
}

function votersIn(locations: Locations, kind: Kind): Map<string, string[]> {
    const places = new Map<string, string[]>();
    for (const [name, { [kind]: place }] of Object.entries(locations))
        if (place !== undefined) places.set(place, [...(places.get(place) ?? []), name]);
    return places;
}

/** How many voters may be lost. */
function marginOf(locations: Locations): number {
    const { length } = Object.keys(locations);
    return length - majority(length);
}

const isKnown = (locations: Locations, kind: Kind): boolean =>
    Object.values(locations).every((location) => location[kind] !== undefined);

/** The largest loss that is known to leave a quorum, in words that follow "survives". */
export function survivalOf(locations: Locations): string {
    const margin = marginOf(locations);
    if (margin < 1) return "no loss";
    const kind = (["zone", "host"] as const).find(
        (each) =>
            isKnown(locations, each) && [...votersIn(locations, each).values()].every(({ length }) => length <= margin),
    );
    return `the loss of any one ${kind ?? "member"}`;
}

/** Undefined unless each voter's host or each one's zone is known. */
export function spreadText(locations: Locations): string | undefined {
    const places = (
        [
            ["on", "host"],
            ["in", "zone"],
        ] as const
    ).flatMap(([word, kind]) =>
        isKnown(locations, kind) ? `${word} ${counted(votersIn(locations, kind).size, kind)}` : [],
    );
    const { length } = Object.keys(locations);
    if (length === 0 || places.length === 0) return undefined;
    return `With ${counted(length, "voter")} ${places.join(" ")}, the cluster survives ${survivalOf(locations)}.`;
}

/** Names a host, or else a zone, whose loss would cost the quorum. With fewer than three voters, any would. */
export function crowdingOf(locations: Locations, driver = ""): string[] {
    const margin = marginOf(locations);
    for (const kind of margin < 1 ? [] : (["host", "zone"] as const)) {
        const [place, names] = [...votersIn(locations, kind)].find(([, { length }]) => length > margin) ?? [];
        if (!names) continue;
        const isOneTooMany = Object.keys(locations).length === 4 && votersIn(locations, kind).size === 3;
        const cure = isOneTooMany
            ? `Three ${kind}s are enough for 3 or 5 voters, so change \`size\`.`
            : CURES[driver]?.[kind];
        return [
            `The loss of the ${kind} ${place} would cost the quorum, since it has ${names.length} of the ` +
                `${Object.keys(locations).length} voters: ${names.join(", ")}. ` +
                (cure ?? `Move all of those but one to other ${kind}s.`),
        ];
    }
    return [];
}
