// A stand-in for an AWS account. Its instances are machines that boot, and its volumes are loop devices.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Machine } from "../../../tools/vms/machines";
import type { Cleanup } from "../system/scratch";

/** Whatever the engine sends. */
export type Properties = ReturnType<typeof JSON.parse>;

const PREFIXES: Record<string, string> = { Instance: "i", Volume: "vol", SecurityGroup: "sg" };
const ZONES: Record<string, string> = { "subnet-a": "a", "subnet-b": "b", "subnet-c": "c", "subnet-a2": "a" };

export class Cloud {
    readonly resources = new Map<string, Properties>();
    readonly machines = new Map<string, Machine>();
    /** Instances that an update has stopped and started. */
    readonly stopped: string[] = [];
    newestAmi: string | undefined = "ami-01";
    zonesWithTypes = ["a", "b", "c"];
    isDefaultVpc = false;
    /** The target of the main route table's default route. */
    wayOut: object | undefined = { natGatewayId: "nat-1" };
    hasSsmEndpoint = false;
    private readonly devices = new Map<string, string>();
    private readonly attachedTo = new Map<string, string>();

    constructor(context: Cleanup) {
        context.onTestFinished(
            async () => void (await Promise.all([...this.machines.values()].map((machine) => machine.powerOff()))),
        );
    }

    all(kind: string) {
        return [...this.resources.values()].filter((resource) => resource.kind === kind);
    }

    lookUp(call: string, args: Properties): Properties {
        if (call === "getAmi") {
            if (!this.newestAmi) throw new Error("Your query returned no results.");
            return { id: this.newestAmi };
        }
        if (call === "getInstanceTypeOfferings")
            return { locations: this.zonesWithTypes.map((zone) => `eu-west-1${zone}`) };
        if (call === "getRouteTables") return { ids: args.filters[0].name === "association.main" ? ["rtb-1"] : [] };
        if (call === "getRouteTable" && args.routeTableId === "rtb-1")
            return { routes: this.wayOut ? [{ cidrBlock: "0.0.0.0/0", gatewayId: "", ...this.wayOut }] : [] };
        if (call === "getVpcEndpoint") {
            if (!this.hasSsmEndpoint) throw new Error("no matching EC2 VPC Endpoint found");
            return { id: "vpce-1" };
        }
        if (call === "getInstanceType")
            return { supportedArchitectures: [/^\w+\dg/.test(args.instanceType) ? "arm64" : "x86_64"] };
        if (call !== "getSubnet" || !ZONES[args.id])
            throw new Error(`${call}: nothing matches ${JSON.stringify(args)}`);
        return {
            id: args.id,
            availabilityZone: `eu-west-1${ZONES[args.id]}`,
            vpcId: "vpc-1",
            defaultForAz: this.isDefaultVpc,
            mapPublicIpOnLaunch: this.isDefaultVpc,
            arn: `arn:aws:ec2:eu-west-1:1:subnet/${args.id}`,
        };
    }

    async create(kind: string, inputs: Properties) {
        const id = `${PREFIXES[kind] ?? kind}-${randomBytes(8).toString("hex")}`;
        const state: Properties = { name: id, ...inputs, kind, id, arn: `arn:${id}` };
        if (kind === "LoadBalancer") state.dnsName = `${id.toLowerCase()}.elb.invalid`;
        if (kind === "Volume") this.makeDisk(id, inputs.size);
        if (kind === "VolumeAttachment") this.attach(inputs);
        if (kind === "Instance") {
            const machine = Machine.boot(inputs.userData);
            this.machines.set(id, machine);
            state.privateIp = machine.address;
        }
        this.resources.set(id, state);
        return state;
    }

    async update(id: string, news: Properties) {
        const state = this.resources.get(id)!;
        if (
            state.kind === "Instance" &&
            ["instanceType", "userData"].some((key) => key in news && news[key] !== state[key])
        ) {
            this.stopped.push(id);
            await this.machines.get(id)!.reboot();
        }
        if (state.kind === "Volume" && news.size !== state.size) {
            if (news.size < state.size) throw new Error("InvalidParameterValue: a volume cannot shrink");
            truncateSync(join(process.env.VM_BED!, "disks", id), news.size * 2 ** 30);
            execFileSync("losetup", ["--set-capacity", this.devices.get(id)!]);
        }
        return Object.assign(state, news);
    }

    read(id: string) {
        const state = this.resources.get(id);
        if (state?.kind === "VolumeAttachment" && !this.machines.has(state.instanceId)) this.resources.delete(id);
        return this.resources.get(id);
    }

    async delete(id: string) {
        if (this.instanceWith(id)) throw new Error(`VolumeInUse: ${id}`);
        if (this.all("Instance").some(({ vpcSecurityGroupIds }) => vpcSecurityGroupIds.includes(id)))
            throw new Error(`DependencyViolation: ${id}`);
        await this.machines.get(id)?.powerOff();
        this.machines.delete(id);
        if (this.devices.has(id)) execFileSync("losetup", ["--detach", this.devices.get(id)!]);
        this.resources.delete(id);
    }

    private instanceWith(volume: string) {
        return this.machines.get(this.attachedTo.get(volume) ?? "");
    }

    private makeDisk(id: string, gibibytes: number) {
        const file = join(process.env.VM_BED!, "disks", id);
        writeFileSync(file, "");
        truncateSync(file, gibibytes * 2 ** 30);
        this.devices.set(id, execFileSync("losetup", ["--find", "--show", file], { encoding: "utf8" }).trim());
    }

    private attach({ instanceId, volumeId }: Properties) {
        if (this.instanceWith(volumeId)) throw new Error(`VolumeInUse: ${volumeId}`);
        const zone = this.lookUp("getSubnet", { id: this.resources.get(instanceId)!.subnetId }).availabilityZone;
        if (zone !== this.resources.get(volumeId)!.availabilityZone) throw new Error("InvalidVolume.ZoneMismatch");
        const folder = `/run/disks/${this.machines.get(instanceId)!.number}`;
        mkdirSync(folder, { recursive: true });
        execFileSync("cp", [
            "-a",
            this.devices.get(volumeId)!,
            `${folder}/nvme-Amazon_Elastic_Block_Store_${volumeId.replace("-", "")}`,
        ]);
        this.attachedTo.set(volumeId, instanceId);
    }
}
