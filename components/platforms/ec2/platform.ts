import { getSubnetOutput } from "@pulumi/aws/ec2/getSubnet";
import * as pulumi from "@pulumi/pulumi";
import type { Ec2Options } from "../../../drivers/ec2/driver";
import type { SshLogin } from "../../../drivers/ssh/connection/login";
import { MOUNT_POINT } from "../../../drivers/ssh/volume";
import type { Ec2PlanState, Subnet } from "../../../dynamic-providers/platforms/ec2-plan";
import type { SshKeyState } from "../../../dynamic-providers/platforms/ssh-key";
import { DEFAULT_PORTS } from "../../../etcd/config/ports";
import type { Json } from "../../../spec/node-spec";
import { MIRROR } from "../../../spec/parts/paths";
import { declareDynamic, type DynamicResource } from "../../dynamic-resource";
import { whenMade } from "../../outputs";
import { onMachine } from "../../keepers/on-machine";
import { uniqueSlugOf } from "../../names";
import { checkedInput, checkedOn } from "../../refusal";
import type { BackupJob, ClusterContext, DeclaredNode, NodeContext, Platform, Site } from "../platform";
import { BASTION, checkedHttpPort, UNIT } from "../machines/check-args";
import { bastionOf, declareSshHost, urlOf } from "../machines/ssh-host";
import { declareBackupTimers } from "../machines/backup-timers";
import { withFormerNames } from "../../cluster/reclaim";
import type { KitResource } from "../../../spec/kit";
import type { Ec2Args } from "./args";
import { checkEc2Args, DEFAULT_VOLUME_GIB, SSH_TIMEOUT } from "./check-args";
import { cliEnvironment } from "./cli-environment";
import { declareEndpoint, type Endpoint } from "./endpoint";
import { Firewall } from "./firewall";
import { regionOf } from "./lookups";
import { declareSsmProfile, proxyCommandOf, SSM_PATIENCE_MS, type Via } from "./route";
import { declarePlan } from "./plan";
import { declareMachine, USER } from "./machine";

const DEFAULT_TYPE = "m7g.large";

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
        this.plan = declarePlan(cluster, args, { found, instanceType: this.instanceType, via: this.via });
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
        const { volume, instance, attachment } = declareMachine(this.cluster, args, context, {
            subnet: this.subnetOf(context.slot),
            size: volumeSize,
            plan: this.plan,
            instanceType: this.instanceType,
            publicKey: this.key.publicKey,
            groupIds: pulumi
                .all([this.firewall.group.id, args.securityGroupIds ?? [], this.formerGroups()])
                .apply(([own, more, former]) => [own, ...more, ...former.filter((id) => id !== own)]),
            profile: this.profile,
        });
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
