import { between, fields, listOf, mapOf, must, oneOf, plainPart, requirePlain, text, type Check } from "../../checks";
import { checkBastion } from "../ssh";
import type { AccessArgs, Ec2Args } from "./args";

const id = (prefix: string): Check => text(new RegExp(`^${prefix}-[0-9a-f]+$`), `an id such as "${prefix}-0123abcd"`);
const access = fields({
    cidrBlocks: listOf(text(/^\d+(\.\d+){3}\/\d+$/, 'an IPv4 range such as "10.0.0.0/16"')),
    securityGroupIds: listOf(id("sg")),
});

export const checkEc2Values = fields(
    {
        subnetIds: (value, path) => {
            must((list) => !Array.isArray(list) || list.length > 0, "at least one subnet")(value, path);
            listOf(id("subnet"))(value, path);
        },
        instanceType: text(/^[a-z][\w-]*\.[\w-]+$/, 'a type such as "m7g.large"'),
        ami: id("ami"),
        volume: fields({
            size: between(1, 65_536),
            iops: between(3000, 80_000),
            kmsKeyId: text(/^arn:/, "the key's ARN"),
        }),
        instanceProfile: text(/^[\w+=,.@-]+$/, "the profile's name, not its ARN"),
        securityGroupIds: listOf(id("sg")),
        tags: mapOf(text(/^/, "text")),
        clients: access,
        peers: access,
        ssh: fields({
            via: oneOf("ssm", "instance-connect", "bastion", "direct"),
            from: access,
            bastion: checkBastion,
        }),
        endpoint: fields(
            {
                type: oneOf("nlb", "route53"),
                zoneId: text(/^\w+$/, "a hosted zone's id"),
                name: text(/^[a-z0-9][a-z0-9.-]*[a-z0-9]$/, "a full name in lower case, with no final dot"),
            },
            ["type"],
        ),
        mirror: text(/./, "a URL or a folder"),
    } satisfies Record<keyof Ec2Args, Check>,
    ["subnetIds"],
);

/** All that is known when the program runs. */
export function checkEc2Args(args: Ec2Args): void {
    checkEc2Values(plainPart(args), "");
    const { volume, clients, peers, ssh, endpoint } = args;
    requirePlain({
        volume,
        clients,
        peers,
        ssh,
        endpoint,
        "ssh.via": ssh?.via,
        "ssh.from": ssh?.from,
        "endpoint.type": endpoint?.type,
    });
    const lists: Record<string, AccessArgs | undefined> = { clients, peers, "ssh.from": ssh?.from };
    for (const [path, given] of Object.entries(lists)) {
        for (const [key, list] of Object.entries(given ?? {}))
            if (!Array.isArray(list)) requirePlain({ [`${path}.${key}`]: list as unknown });
    }
    if ((ssh?.via === "bastion") !== (ssh?.bastion !== undefined))
        throw new Error('`ssh.bastion` and `ssh.via: "bastion"` go together. Give both.');
    if ((ssh?.via ?? "ssm") !== "ssm" && !ssh?.from && !args.securityGroupIds) {
        throw new Error(
            "Nothing opens port 22 for `ssh.via`. Give `ssh.from`, or a group that does in `securityGroupIds`.",
        );
    }
    if (endpoint?.type === "route53" && !(endpoint.zoneId && endpoint.name))
        throw new Error("A Route 53 `endpoint` needs `zoneId` and `name`. Give both.");
}
