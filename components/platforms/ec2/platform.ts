import { Volume } from "@pulumi/aws/ebs/volume";
import { getInstanceTypeOutput } from "@pulumi/aws/ec2/getInstanceType";
import { getSubnetOutput, type GetSubnetResult } from "@pulumi/aws/ec2/getSubnet";
import { Instance } from "@pulumi/aws/ec2/instance";
import { VolumeAttachment } from "@pulumi/aws/ec2/volumeAttachment";
import * as pulumi from "@pulumi/pulumi";
import type { Ec2Options } from "../../../drivers/ec2/driver";
import type { SshLogin } from "../../../drivers/ssh/connection/login";
import { MOUNT_POINT } from "../../../drivers/ssh/volume";
import type { Ec2PlanState, Subnet } from "../../../dynamic-providers/platforms/ec2-plan";
import type { SshKeyState } from "../../../dynamic-providers/platforms/ssh-key";
import { DEFAULT_PORTS } from "../../../etcd/config/ports";
import { parse } from "../../../spec/checks";
import type { Json } from "../../../spec/node-spec";
import { MIRROR } from "../../../spec/parts/paths";
import { declareDynamic, whenMade, type DynamicResource } from "../../dynamic-resource";
import { onMachine } from "../../keepers/on-machine";
import { uniqueSlugOf } from "../../names";
import { checkedInput, checkedOn } from "../../refusal";
import type { BackupJob, ClusterContext, DeclaredNode, NodeContext, Platform, Site } from "../platform";
import { BASTION, bastionOf, checkedHttpPort, declareBackupTimers, declareSshHost, UNIT, urlOf } from "../ssh";
import type { Ec2Args } from "./args";
import { BASE_IOPS, checkEc2Args, DEFAULT_VOLUME_GIB, SSH_TIMEOUT, VOLUME } from "./check-args";
import { cliEnvironment } from "./cli-environment";
import { declareEndpoint, type Endpoint } from "./endpoint";
import { Firewall } from "./firewall";
import { newestImage, regionOf, waysToSsm, zonesOffering } from "./lookups";
import { declareSsmProfile, proxyCommandOf, SSM_PATIENCE_MS, type Via } from "./route";
import { withFormerNames } from "../../cluster/reclaim";
import type { KitResource } from "../../../spec/kit";

const DEFAULT_TYPE = "m7g.large";
const USER = "pulumi-etcd";
/** A new value of this tag is the only thing that replaces an instance or a volume. */
const NODE_TAG = "EtcdMember";

/** Each node is an instance with an EBS volume of its own. It uses the Cluster's AWS provider. */
export function ec2(args: Ec2Args): Platform {
    checkedOn(undefined, () => {
        checkEc2Args({ ...args });
    });
    return { runsProxies: true, setUp: (cluster) => new Ec2Site(cluster, args) };
}

class Ec2Site implements Site {
    readonly endpoint: pulumi.Output<string> | undefined;
    readonly keepers = onMachine("0.0.0.0", () => (this.sshAmongMembers ??= this.openSshAmongMembers()));
    /** All Keepers share one rule, since AWS refuses a second that is equal. */
    private sshAmongMembers: pulumi.Resource[] | undefined;
    private readonly via: Via;
    private readonly httpPort: number | undefined;
    private readonly plan: DynamicResource<Ec2PlanState>;
    private readonly instanceType: pulumi.Output<string>;
    private readonly key: DynamicResource<SshKeyState>;
    private readonly firewall: Firewall;
    private readonly profile: pulumi.Input<string> | undefined;
    private readonly environment: pulumi.Output<Record<string, string>>;
    private readonly front: Endpoint | undefined;

    constructor(
        private readonly cluster: ClusterContext,
        private readonly args: Ec2Args,
    ) {
        const { opts, tls, upstream } = cluster;
        const name = uniqueSlugOf(cluster.name);
        this.via = args.ssh?.via ?? "ssm";
        this.httpPort = upstream ? undefined : args.ports?.http;
        const found = pulumi.output(args.subnetIds).apply((ids) => {
            checkedOn(opts.parent, () => {
                checkEc2Args({ subnetIds: ids });
            });
            return pulumi.all(ids.map((id) => getSubnetOutput({ id }, { parent: opts.parent })));
        });
        this.instanceType = pulumi.output(args.instanceType).apply((given) => given ?? DEFAULT_TYPE);
        this.plan = this.declarePlan(found);
        this.key = declareDynamic<SshKeyState>(
            "SshKey",
            cluster.name,
            { privateKey: undefined, publicKey: undefined },
            { ...opts, additionalSecretOutputs: ["privateKey"] },
        );
        this.environment = cliEnvironment(
            cluster.name,
            found.apply(([first]) => regionOf(first)),
            this.via,
            opts,
        );

        const vpcId = this.subnetOf(0).vpc;
        this.firewall = new Firewall(name, vpcId, args.tags, opts);
        this.openPorts();
        this.profile =
            args.instanceProfile ?? (this.via === "ssm" ? declareSsmProfile(name, args.tags, opts).name : undefined);

        const subnetIds = whenMade(this.plan.zones, (zones) => zones.map(({ id }) => id));
        const { firewall, environment } = this;
        this.front =
            args.endpoint &&
            declareEndpoint(args.endpoint, {
                name,
                args,
                ports: DEFAULT_PORTS,
                healthPath: upstream ? "/proxy/health" : "/readyz",
                vpcId,
                subnetIds,
                members: firewall,
                environment,
                opts,
            });
        this.endpoint = this.front && whenMade(this.front.host, (host) => urlOf(tls, host, DEFAULT_PORTS.client));
    }

    placement(slot: number): pulumi.Input<Json> {
        const { instanceType, plan, key } = this;
        return pulumi.output({
            platform: "ec2",
            subnet: this.subnetOf(slot).id,
            ami: plan.ami,
            instanceType,
            kmsKeyId: this.args.volume?.kmsKeyId,
            key: key.id,
        });
    }

    declareNode(context: NodeContext): DeclaredNode {
        const { args, front } = this;
        const { opts, tls } = this.cluster;
        const { resourceName, name } = context;
        const volumeSize = pulumi.output(args.volume?.size).apply((size) => size ?? DEFAULT_VOLUME_GIB);
        const { volume, instance, attachment } = this.declareMachine(context, volumeSize);
        const dataDir = volume ? MOUNT_POINT : "/var/lib";

        const { id } = instance;
        const parts = pulumi.output({
            id,
            address: instance.privateIp,
            privateKey: this.key.privateKey,
            environment: this.environment,
            bastion: checkedInput(opts.parent, BASTION, args.ssh?.bastion, "ssh.bastion"),
        });
        const login = parts.apply(({ id: machine, bastion, ...rest }): SshLogin => ({
            ...rest,
            port: 22,
            user: USER,
            sudo: true,
            machine,
            proxyCommand: proxyCommandOf(this.via, machine),
            bastion: bastionOf(bastion),
        }));
        const patienceMs = checkedInput(opts.parent, SSH_TIMEOUT, args.ssh?.timeout, "ssh.timeout").apply(
            (given) => given ?? (this.via === "ssm" ? SSM_PATIENCE_MS : undefined),
        );
        const host = declareSshHost(
            resourceName,
            { name, nodeId: id, login, patienceMs },
            { ...opts, dependsOn: this.firewall.rules },
        );

        const httpPort = this.httpPort && checkedHttpPort(this.cluster, this.httpPort);
        const options: Record<Exclude<keyof Ec2Options, "walDir" | "listen">, unknown> = {
            // A volume can outlive its instance, and the next instance may get the same address. So the folder is named by the instance's id.
            dataDir: pulumi.interpolate`${dataDir}/${id}`,
            device:
                volume &&
                whenMade(
                    volume.id,
                    (volumeId) => `/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${volumeId.replace("-", "")}`,
                ),
            // When it changes, the driver grows the file system.
            volumeSize: volume && volumeSize,
            ports: { ...DEFAULT_PORTS, http: httpPort },
            unit: volume && checkedInput(opts.parent, UNIT, args.unit, "unit"),
            metricsHost: "0.0.0.0",
            mirror: checkedInput(opts.parent, MIRROR, args.mirror, "mirror"),
            endpoint: front?.options,
            formerTargetGroupArn: this.former?.made.apply(({ nodes: [old] }) => {
                const endpoint = (old?.options as Ec2Options | undefined)?.endpoint;
                return endpoint && "targetGroupArn" in endpoint ? endpoint.targetGroupArn : undefined;
            }),
        };
        const url = (port: number): pulumi.Output<string> =>
            whenMade(instance.privateIp, (address) => urlOf(tls, address, port));
        const ownNames = ["localhost", "127.0.0.1", ...(front ? [front.host] : [])];
        const clientNames = this.former ? withFormerNames(ownNames, this.former) : ownNames;
        const spec = pulumi.output({
            id,
            name,
            peerUrl: url(DEFAULT_PORTS.peer),
            clientUrl: url(DEFAULT_PORTS.client),
            httpUrl: this.httpPort === undefined ? undefined : url(this.httpPort),
            location: { host: id },
            clientNames,
            driver: "ec2",
            disposable: true,
            options,
        });
        const resources = [
            instance,
            ...(volume && attachment ? [volume, attachment] : []),
            host.resource,
            ...this.firewall.rules,
            ...(front?.resources ?? []),
        ];
        // A preview knows the zone of a new node, but not its instance.
        const location = pulumi.output({ zone: this.subnetOf(context.slot).zone });
        return { spec, location, credentials: host.login, resources };
    }

    scheduleBackups(job: BackupJob): void {
        declareBackupTimers(this.cluster, job);
    }

    private openSshAmongMembers(): pulumi.Resource[] {
        const { firewall } = this;
        return firewall.open("member-ssh", 22, { securityGroupIds: [firewall.group.id] });
    }

    private openPorts(): void {
        const { args, firewall } = this;
        const { upstream, opts } = this.cluster;
        // A proxy dials its own address to check its health.
        const members = { securityGroupIds: [firewall.group.id] };
        firewall.open("member-client", DEFAULT_PORTS.client, members);
        firewall.open("client", DEFAULT_PORTS.client, args.clients);
        if (this.httpPort) firewall.open("http", this.httpPort, args.clients);
        firewall.open("ssh", 22, args.ssh?.from);
        if (!upstream) {
            firewall.open("member-peer", DEFAULT_PORTS.peer, members);
            firewall.open("peer", DEFAULT_PORTS.peer, args.peers);
        } else if (upstream instanceof Ec2Site) {
            checkedOn(opts.parent, () => {
                if (args.endpoint?.type === "route53" && args.endpoint === upstream.args.endpoint)
                    throw new Error(
                        "The Route 53 name in `endpoint` is the members'. Pass the Proxy a `platform` of its own.",
                    );
            });
            firewall.reach(upstream.firewall, DEFAULT_PORTS.client);
        }
    }

    private declarePlan(found: pulumi.Output<GetSubnetResult[]>): DynamicResource<Ec2PlanState> {
        const { name, size, opts } = this.cluster;
        const { parent } = opts;
        const { supportedArchitectures } = getInstanceTypeOutput({ instanceType: this.instanceType }, { parent });
        const architecture = supportedArchitectures.apply((all) => (all.includes("arm64") ? "arm64" : "x86_64"));
        const offered = pulumi
            .output(this.args.ami)
            .apply((ami) =>
                ami === undefined
                    ? architecture.apply((known) => newestImage(known, parent))
                    : pulumi.output({ ami, isDefault: false }),
            );
        const subnets = found.apply((all) =>
            all.map(({ id, availabilityZone, vpcId }): Subnet => ({ id, zone: availabilityZone, vpc: vpcId })),
        );
        const ways = this.via === "ssm" ? found.apply((all) => waysToSsm(all, parent)) : undefined;
        const { instanceProfile } = this.args;
        return declareDynamic<Ec2PlanState>(
            "Ec2Plan",
            name,
            {
                size,
                subnets,
                architecture,
                offered,
                instanceType: this.instanceType,
                zonesWithType: this.instanceType.apply((type) => zonesOffering(type, parent)),
                publicSubnets: ways?.publicSubnets ?? [],
                cutOffSubnets: ways?.cutOffSubnets,
                instanceProfile,
                hasNoProfile: instanceProfile === undefined && this.via !== "ssm",
                slots: undefined,
                zones: undefined,
                ami: undefined,
                defaults: undefined,
            },
            opts,
        );
    }

    /**
     * The provider would stop every instance at once for a new type or new user data, and replace one for a value that
     * AWS reads back in another spelling. So changes to those are ignored, and take effect only when a new name brings a new machine.
     */
    private declareMachine(
        { slot, resourceName, name }: NodeContext,
        size: pulumi.Output<number>,
    ): { instance: Instance; volume?: Volume; attachment?: VolumeAttachment } {
        const { args } = this;
        const opts = { ...this.cluster.opts, replaceOnChanges: [`tags.${NODE_TAG}`] };
        const subnet = this.subnetOf(slot);
        const tags = pulumi
            .all([args.tags ?? {}, name])
            .apply(([given, node]) => ({ Name: node, ...given, [NODE_TAG]: node }));
        const iops = pulumi.all([size, args.volume?.iops]).apply(([gibibytes, given]) => {
            checkedOn(opts.parent, () => parse(VOLUME, { size: gibibytes, iops: given }, "volume"));
            return given ?? BASE_IOPS;
        });
        const kmsKeyId = args.volume?.kmsKeyId;

        const volume = this.cluster.upstream
            ? undefined
            : new Volume(
                  resourceName,
                  { availabilityZone: subnet.zone, type: "gp3", size, iops, encrypted: true, kmsKeyId, tags },
                  { ...opts, ignoreChanges: ["availabilityZone", "encrypted", "kmsKeyId"] },
              );
        const fixed = {
            ami: this.plan.ami,
            instanceType: this.instanceType,
            subnetId: subnet.id,
            associatePublicIpAddress: pulumi
                .all([subnet.id, this.plan.publicSubnets])
                .apply(([id, needing]) => needing?.includes(id) ?? false),
            rootBlockDevice: { encrypted: true, kmsKeyId, volumeType: "gp3", tags },
            userData: whenMade(this.key.publicKey, userData),
        };
        const instance = new Instance(
            resourceName,
            {
                ...fixed,
                metadataOptions: { httpEndpoint: "enabled", httpTokens: "required", httpPutResponseHopLimit: 1 },
                vpcSecurityGroupIds: pulumi
                    .all([this.firewall.group.id, args.securityGroupIds ?? [], this.formerGroups()])
                    .apply(([own, more, former]) => [own, ...more, ...former.filter((id) => id !== own)]),
                iamInstanceProfile: this.profile,
                tags,
            },
            // The instance depends on its volume, so that it is deleted first, which frees the volume.
            { ...opts, ignoreChanges: Object.keys(fixed), dependsOn: volume },
        );
        // `skipDestroy`, because detaching a mounted volume never finishes.
        const attachment =
            volume &&
            new VolumeAttachment(
                resourceName,
                { deviceName: "/dev/sdf", instanceId: instance.id, volumeId: volume.id, skipDestroy: true },
                this.cluster.opts,
            );
        return { volume, instance, attachment };
    }

    /** A Proxy gets new instances and a new endpoint of its own. */
    private get former(): ClusterContext["former"] {
        return this.cluster.upstream ? undefined : this.cluster.former;
    }

    /** The earlier stack's members and its load balancer let in only the members' own security group. */
    private formerGroups(): pulumi.Output<string[]> {
        const isOfMembers = ({ type, name, isOfProxy }: KitResource): boolean =>
            type.endsWith(":SecurityGroup") && !isOfProxy && name === uniqueSlugOf(this.cluster.name);
        return (
            this.former?.made.apply(({ resources }) => resources.filter(isOfMembers).map(({ id }) => id)) ??
            pulumi.output<string[]>([])
        );
    }

    private subnetOf(slot: number): pulumi.Output<Subnet> {
        return whenMade(this.plan.slots, (slots) => slots[slot] ?? { id: "", zone: "", vpc: "" });
    }
}

/** A cloud-init file that adds one user with this public key. JSON is valid YAML. */
function userData(publicKey: string): string {
    const user = { name: USER, shell: "/bin/sh", sudo: "ALL=(ALL) NOPASSWD:ALL", ssh_authorized_keys: [publicKey] };
    return `#cloud-config\n${JSON.stringify({ users: ["default", user] })}\n`;
}
