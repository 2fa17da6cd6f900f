// The program. Its clusters have every form of `ec2()` between them, and share Terraform's waits.
import { output } from "@pulumi/pulumi";
import { ec2, type Ec2Args } from "../../aws";
import { Cluster, Proxy } from "../../index";
import type { Account } from "./bed/account";

/** Each stage keeps the changes of those before it. */
const STAGES = ["new", "changed in place", "with new nodes"] as const;
export type Stage = (typeof STAGES)[number];

export function declareForms(account: Account, stage: Stage) {
    const { subnets, groups, images, profiles, keys, zoneId } = account;
    const by = <Value>(...values: Value[]) => values[Math.min(STAGES.indexOf(stage), values.length - 1)];
    const cluster = (name: string, size: number, args: Ec2Args) =>
        new Cluster(name, { size, platform: ec2(args), backup: false });
    const tags = by<Record<string, string>>({ team: "a", old: "x" }, { team: "b", new: "y" });

    const balanced = cluster("balanced", by(1, 3, 1), {
        subnetIds: [by(subnets.a, subnets.a, subnets.a2), subnets.b, subnets.c],
        endpoint: { type: "nlb" },
        // A plain value names its rule, and an Output does not.
        clients: { cidrBlocks: [by("10.1.0.0/16", "10.2.0.0/16"), output(by("10.3.0.0/16", "10.4.0.0/16"))] },
        volume: by({}, { size: 40, iops: 4000 }),
        tags,
    });
    new Proxy("proxy", { cluster: balanced, size: 2 });

    cluster("named", 1, {
        subnetIds: [subnets.b],
        ssh: { via: "instance-connect", from: { securityGroupIds: [output(by(...groups))] } },
        endpoint: { type: "route53", zoneId, name: "etcd.example.invalid" },
        instanceProfile: by(...profiles),
        volume: { kmsKeyId: by(keys[0], keys[0], keys[1]) },
    });

    cluster("bastion", 1, {
        subnetIds: [subnets.c],
        ssh: { via: "bastion", bastion: { address: "127.0.0.1", user: "ops" }, from: { cidrBlocks: ["10.0.9.9/32"] } },
        instanceType: "m7i.large",
        ami: by(images[0], images[0], images[1]),
        peers: by({ cidrBlocks: ["10.5.0.0/16"] }, undefined),
        instanceProfile: by(undefined, profiles[0]),
        securityGroupIds: by([], groups),
    });

    cluster("direct", 1, {
        subnetIds: [subnets.a],
        ssh: { via: "direct" },
        securityGroupIds: by([groups[0]], [groups[1]]),
        instanceType: by(undefined, undefined, "c7i.large"),
        tags: by(tags, undefined),
    });

    // Nothing else changes, so the plan shows what the removal alone does.
    cluster("disowned", 1, {
        subnetIds: [subnets.a],
        ssh: { via: "direct", from: { cidrBlocks: ["10.0.9.9/32"] } },
        instanceProfile: by(profiles[0], undefined),
    });

    cluster("public", 1, { subnetIds: [account.defaultSubnet], tags: by(undefined, tags) });
}
