// A member's place behind the cluster's stable endpoint.
import { aws } from "./api";

export type Environment = () => NodeJS.ProcessEnv;
export type DnsName = Record<"zoneId" | "name" | "owner", string>;
export type EndpointOptions = { targetGroupArn: string } | DnsName;

/** Route 53 takes up to a minute to spread a change, and mostly a few seconds. */
const RECORD_TTL_SECONDS = 10;

export interface Listing {
    read(): Promise<{ listed: boolean; inService: boolean }>;
    change(listed: boolean): Promise<void>;
}

export function targetListing(
    environment: Environment,
    TargetGroupArn: string,
    address: string,
    Port: number,
): Listing {
    const input = { TargetGroupArn, Targets: [{ Id: address, Port }] };
    return {
        async read() {
            type Health = Record<"TargetHealthDescriptions", { TargetHealth: { State: string; Reason?: string } }[]>;
            const { TargetHealthDescriptions } = await aws<Health>(
                environment,
                "elbv2",
                "describe-target-health",
                input,
            );
            const { State = "", Reason } = TargetHealthDescriptions[0]?.TargetHealth ?? {
                Reason: "Target.NotRegistered",
            };
            const draining = State.endsWith("draining");
            return {
                listed: Reason !== "Target.NotRegistered" && !draining,
                inService: State === "healthy" || draining,
            };
        },
        async change(listed) {
            await aws(environment, "elbv2", listed ? "register-targets" : "deregister-targets", input).catch(
                (error: unknown) => {
                    if (listed || !/TargetGroupNotFound|InvalidTarget/.test(String(error))) throw error;
                },
            );
        },
    };
}

export interface RecordSet {
    Name: string;
    SetIdentifier?: string;
}

/** The records of that name which this cluster made. */
export async function recordsOf(environment: Environment, { zoneId, name, owner }: DnsName): Promise<RecordSet[]> {
    const input = { HostedZoneId: zoneId, StartRecordName: name, StartRecordType: "A", MaxItems: "100" };
    const { ResourceRecordSets } = await aws<{ ResourceRecordSets: RecordSet[] }>(
        environment,
        "route53",
        "list-resource-record-sets",
        input,
    );
    return ResourceRecordSets.filter(
        ({ Name, SetIdentifier }) => Name === `${name}.` && SetIdentifier?.startsWith(`${owner}/`),
    );
}

/** Returns the change's id. */
export async function changeRecords(
    environment: Environment,
    HostedZoneId: string,
    Action: "UPSERT" | "DELETE",
    records: object[],
): Promise<string> {
    const ChangeBatch = { Changes: records.map((ResourceRecordSet) => ({ Action, ResourceRecordSet })) };
    const { ChangeInfo } = await aws<{ ChangeInfo: { Id: string } }>(
        environment,
        "route53",
        "change-resource-record-sets",
        { HostedZoneId, ChangeBatch },
    );
    return ChangeInfo.Id;
}

export function recordListing(environment: Environment, dns: DnsName, address: string): Listing {
    const SetIdentifier = `${dns.owner}/${address}`;
    const own = async (): Promise<RecordSet[]> =>
        (await recordsOf(environment, dns)).filter((record) => record.SetIdentifier === SetIdentifier);
    /** Clients see the old answer until Route 53 has spread our change, and after a removal until their caches expire. */
    let pending: { id: string; seenBy?: number } | undefined;
    return {
        async read() {
            const listed = (await own()).length > 0;
            if (pending && pending.seenBy === undefined) {
                const { ChangeInfo } = await aws<{ ChangeInfo: { Status: string } }>(
                    environment,
                    "route53",
                    "get-change",
                    { Id: pending.id },
                );
                if (ChangeInfo.Status === "INSYNC")
                    pending.seenBy = performance.now() + (listed ? 0 : RECORD_TTL_SECONDS * 1000);
            }
            if (performance.now() >= (pending?.seenBy ?? Infinity)) pending = undefined;
            return { listed, inService: pending ? !listed : listed };
        },
        async change(listed) {
            const record = {
                Name: dns.name,
                Type: "A",
                SetIdentifier,
                MultiValueAnswer: true,
                TTL: RECORD_TTL_SECONDS,
                ResourceRecords: [{ Value: address }],
            };
            const records = listed ? [record] : await own();
            if (records.length > 0)
                pending = { id: await changeRecords(environment, dns.zoneId, listed ? "UPSERT" : "DELETE", records) };
        },
    };
}
