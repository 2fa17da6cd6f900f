// Stand-ins for a target group and a hosted zone.
import { get } from "node:http";
import type { Properties } from "./cloud";

/** Neither a registration nor its end takes effect at once. */
const DELAY_MS = 1500;

const isReady = (address: string) =>
    new Promise<boolean>((resolve) =>
        get(`http://${address}:2381/readyz`, { agent: false, signal: AbortSignal.timeout(10_000) }, (response) =>
            resolve(response.resume().statusCode === 200),
        ).on("error", () => resolve(false)),
    );

export class Endpoints {
    /** Each change, with whether the member served at that moment and how many others had traffic. */
    readonly changes: { address: string; listed: boolean; serving: boolean; others: number }[] = [];
    readonly records = new Map<string, Properties>();
    /** By the ARN of a target group, or "" for the zone, and then by address. */
    private readonly groups = new Map<string, Map<string, { listed: boolean; since: number }>>();

    constructor(private readonly isServing = isReady) {}

    /** Where a new connection may be sent now. Without `group`, by the first that was used. */
    addresses(group = [...this.groups.keys()][0]) {
        const hasTakenEffect = (since: number) => performance.now() - since > DELAY_MS;
        return [...(this.groups.get(group) ?? [])]
            .filter(([, { listed, since }]) => listed === hasTakenEffect(since))
            .map(([address]) => address);
    }

    async answer(command: string, input: Properties): Promise<object> {
        const [{ Id: address = "" } = {}] = input.Targets ?? [];
        const group = input.TargetGroupArn ?? "";
        switch (command) {
            case "RegisterTargets":
            case "DeregisterTargets":
                await this.change(group, address, command === "RegisterTargets");
                return {};
            case "DescribeTargetHealth": {
                const [listed, inService] = [
                    this.groups.get(group)?.get(address)?.listed,
                    this.addresses(group).includes(address),
                ];
                const settled = listed ? { State: "healthy" } : { State: "unused", Reason: "Target.NotRegistered" };
                return {
                    TargetHealthDescriptions: [
                        {
                            TargetHealth:
                                Boolean(listed) === inService ? settled : { State: listed ? "initial" : "draining" },
                        },
                    ],
                };
            }
            case "ListResourceRecordSets":
                return { ResourceRecordSets: [...this.records.values()] };
            case "ChangeResourceRecordSets":
                for (const { Action, ResourceRecordSet: record } of input.ChangeBatch.Changes) {
                    if (Action === "UPSERT")
                        this.records.set(record.SetIdentifier, { ...record, Name: `${record.Name}.` });
                    else if (!this.records.delete(record.SetIdentifier))
                        throw new Error("InvalidChangeBatch: not found");
                    await this.change(group, record.ResourceRecords[0].Value, Action === "UPSERT");
                }
                return { ChangeInfo: { Id: `/change/${performance.now()}` } };
            case "GetChange":
                return {
                    ChangeInfo: { Status: performance.now() - Number(input.Id) > DELAY_MS ? "INSYNC" : "PENDING" },
                };
            default:
                throw new Error(`InvalidAction: ${command}`);
        }
    }

    private async change(group: string, address: string, listed: boolean) {
        const targets = this.groups.get(group) ?? new Map();
        this.groups.set(group, targets);
        if ((targets.get(address)?.listed ?? false) === listed) return;
        const others = this.addresses(group).filter((other) => other !== address).length;
        this.changes.push({ address, listed, serving: await this.isServing(address), others });
        targets.set(address, { listed, since: performance.now() });
    }
}
