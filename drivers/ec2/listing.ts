// Adds a member to the cluster's stable endpoint or removes it, as a load balancer's target or a DNS record.
import type { ChangeAction, ResourceRecordSet } from "@aws-sdk/client-route-53";
import type { Aws } from "./api";

export type DnsName = Record<"zoneId" | "name" | "owner", string>;
export type EndpointOptions = { targetGroupArn: string } | DnsName;

/** Route 53 takes up to a minute to spread a change, and mostly a few seconds. */
const RECORD_TTL_SECONDS = 10;

export interface Listing {
    read(): Promise<{ listed: boolean; inService: boolean }>;
    change(listed: boolean): Promise<void>;
}

export function targetListing(aws: Aws, TargetGroupArn: string, address: string, Port: number): Listing {
    const input = { TargetGroupArn, Targets: [{ Id: address, Port }] };
    return {
        async read() {
            const { TargetHealthDescriptions } = await aws.call("elbv2", "describe-target-health", (elb, options) =>
                elb.describeTargetHealth(input, options),
            );
            const { State = "", Reason } = TargetHealthDescriptions?.[0]?.TargetHealth ?? {
                Reason: "Target.NotRegistered",
            };
            const draining = State.endsWith("draining");
            return {
                listed: Reason !== "Target.NotRegistered" && !draining,
                inService: State === "healthy" || draining,
            };
        },
        async change(listed) {
            const [command, method] = listed
                ? (["register-targets", "registerTargets"] as const)
                : (["deregister-targets", "deregisterTargets"] as const);
            await aws
                .call("elbv2", command, (elb, options) => elb[method](input, options))
                .catch((error: unknown) => {
                    if (listed || !/TargetGroupNotFound|InvalidTarget/.test(String(error))) throw error;
                });
        },
    };
}

/** The records that this cluster has created under that name. */
export async function recordsOf(aws: Aws, { zoneId, name, owner }: DnsName): Promise<ResourceRecordSet[]> {
    const input = { HostedZoneId: zoneId, StartRecordName: name, StartRecordType: "A", MaxItems: 100 } as const;
    const { ResourceRecordSets = [] } = await aws.call("route53", "list-resource-record-sets", (route53, options) =>
        route53.listResourceRecordSets(input, options),
    );
    return ResourceRecordSets.filter(
        ({ Name, SetIdentifier }) => Name === `${name}.` && SetIdentifier?.startsWith(`${owner}/`),
    );
}

/** Returns the change's id. */
export async function changeRecords(
    aws: Aws,
    HostedZoneId: string,
    Action: ChangeAction,
    records: ResourceRecordSet[],
): Promise<string | undefined> {
    const ChangeBatch = { Changes: records.map((ResourceRecordSet) => ({ Action, ResourceRecordSet })) };
    const { ChangeInfo } = await aws.call("route53", "change-resource-record-sets", (route53, options) =>
        route53.changeResourceRecordSets({ HostedZoneId, ChangeBatch }, options),
    );
    return ChangeInfo?.Id;
}

export function recordListing(aws: Aws, dns: DnsName, address: string): Listing {
    const SetIdentifier = `${dns.owner}/${address}`;
    const own = async (): Promise<ResourceRecordSet[]> =>
        (await recordsOf(aws, dns)).filter((record) => record.SetIdentifier === SetIdentifier);
    /** Clients see the old answer until Route 53 has spread our change, and after a removal until their caches expire. */
    let pending: { id?: string; seenBy?: number } | undefined;
    return {
        async read() {
            const listed = (await own()).length > 0;
            if (pending && pending.seenBy === undefined) {
                const input = { Id: pending.id };
                const { ChangeInfo } = await aws.call("route53", "get-change", (route53, options) =>
                    route53.getChange(input, options),
                );
                if (ChangeInfo?.Status === "INSYNC")
                    pending.seenBy = performance.now() + (listed ? 0 : RECORD_TTL_SECONDS * 1000);
            }
            if (performance.now() >= (pending?.seenBy ?? Infinity)) pending = undefined;
            return { listed, inService: pending ? !listed : listed };
        },
        async change(listed) {
            const record: ResourceRecordSet = {
                Name: dns.name,
                Type: "A",
                SetIdentifier,
                MultiValueAnswer: true,
                TTL: RECORD_TTL_SECONDS,
                ResourceRecords: [{ Value: address }],
            };
            const records = listed ? [record] : await own();
            if (records.length > 0)
                pending = { id: await changeRecords(aws, dns.zoneId, listed ? "UPSERT" : "DELETE", records) };
        },
    };
}

/** A node counts as listed, or as in service, once both endpoints agree. */
export function jointListing(one: Listing | undefined, other: Listing): Listing {
    const both = one ? [one, other] : [other];
    return {
        async read() {
            const states = await Promise.all(both.map((listing) => listing.read()));
            const listed = states.every((state) => state.listed);
            return { listed, inService: states[listed ? "every" : "some"]((state) => state.inService) };
        },
        async change(listed) {
            for (const listing of both) await listing.change(listed);
        },
    };
}
