import { Listener } from "@pulumi/aws/lb/listener";
import { LoadBalancer } from "@pulumi/aws/lb/loadBalancer";
import { TargetGroup } from "@pulumi/aws/lb/targetGroup";
import * as pulumi from "@pulumi/pulumi";
import type { EndpointOptions } from "../../../drivers/ec2/listing";
import type { DnsNameState } from "../../../dynamic-providers/platforms/dns-name";
import type { Ports } from "../../../etcd/config/ports";
import { declareDynamic } from "../../dynamic-resource";
import type { Ec2Args, EndpointArgs } from "./args";
import { Firewall } from "./firewall";

export interface Endpoint {
    host: pulumi.Output<string>;
    options: pulumi.Output<EndpointOptions>;
    resources: pulumi.Resource[];
}

export interface EndpointContext {
    name: string;
    args: Ec2Args;
    ports: Ports;
    /** On the metrics port. */
    healthPath: string;
    vpcId: pulumi.Output<string>;
    /** One in each zone. */
    subnetIds: pulumi.Output<string[]>;
    members: Firewall;
    environment: pulumi.Output<Record<string, string>>;
    opts: pulumi.CustomResourceOptions;
}

/** The endpoint starts empty. The driver adds a member once it is healthy, and removes one before it leaves the cluster. */
export function declareEndpoint(endpoint: EndpointArgs, context: EndpointContext): Endpoint {
    if (endpoint.type === "nlb") return declareBalancer(context);
    const { name, members, environment, opts } = context;
    const dns = { zoneId: endpoint.zoneId, name: endpoint.name, owner: members.group.id };
    const resource = declareDynamic<DnsNameState>(
        "DnsName",
        name,
        { ...dns, environment },
        { ...opts, additionalSecretOutputs: ["environment"] },
    );
    return { host: resource.name, options: pulumi.output(dns), resources: [resource] };
}

function declareBalancer({
    name,
    args,
    ports,
    healthPath,
    vpcId,
    subnetIds,
    members,
    opts,
}: EndpointContext): Endpoint {
    const { tags } = args;
    const front = new Firewall(`${name}-nlb`, vpcId, tags, opts);
    front.open("client", ports.client, args.clients);
    members.open("nlb", ports.client, { securityGroupIds: [front.group.id] });
    members.open("health", ports.metrics, { securityGroupIds: [front.group.id] });

    // AWS allows these names only 32 characters, so they do not include the cluster's.
    const namePrefix = "etcd-";
    const balancer = new LoadBalancer(
        name,
        {
            namePrefix,
            loadBalancerType: "network",
            internal: true,
            subnets: subnetIds,
            securityGroups: [front.group.id],
            enableCrossZoneLoadBalancing: true,
            tags,
        },
        opts,
    );
    const targets = new TargetGroup(
        name,
        {
            namePrefix,
            vpcId,
            targetType: "ip",
            protocol: "TCP",
            port: ports.client,
            deregistrationDelay: 10,
            connectionTermination: true,
            healthCheck: {
                protocol: "HTTP",
                port: String(ports.metrics),
                path: healthPath,
                interval: 5,
                timeout: 3,
                healthyThreshold: 2,
                unhealthyThreshold: 2,
            },
            tags,
        },
        opts,
    );
    const defaultActions = [{ type: "forward", targetGroupArn: targets.arn }];
    const listener = new Listener(
        name,
        { loadBalancerArn: balancer.arn, protocol: "TCP", port: ports.client, defaultActions, tags },
        opts,
    );
    return {
        host: balancer.dnsName,
        options: pulumi.output({ targetGroupArn: targets.arn }),
        resources: [listener, ...front.rules],
    };
}
