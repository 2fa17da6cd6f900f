import { DEFAULT_PORTS } from "../../../etcd/config/ports";
import {
    between,
    fields,
    listOf,
    mapOf,
    marked,
    oneOf,
    parse,
    plain,
    refusing,
    spelt,
    text,
    type Schema,
} from "../../../spec/checks";
import { millisecondsOf } from "../../../spec/parts/durations";
import { timeoutLike } from "../../../spec/parts/timeouts";
import { known } from "../../../spec/unknown";
import { plainPart } from "../../plain-data";
import { BASTION, ETCD_PORT, UNIT } from "../machines/check-args";
import type { Ec2Args } from "./args";

const id = (prefix: string): Schema => text(new RegExp(`^${prefix}-[0-9a-f]+$`), `an id such as "${prefix}-0123abcd"`);
// Each item becomes a resource, so the lists are plain, though their items may be Outputs.
const sources = plain(
    fields({
        cidrBlocks: marked(
            { plain: "list" },
            listOf(text(/^\d+(\.\d+){3}\/\d+$/, 'an IPv4 range such as "10.0.0.0/16"')),
        ),
        securityGroupIds: marked({ plain: "list" }, listOf(id("sg"))),
    }),
);

export const DEFAULT_VOLUME_GIB = 20;
/** A gp3 volume of any size has these. */
export const BASE_IOPS = 3000;
const IOPS_PER_GIB = 500;
export const VOLUME = refusing(
    fields({
        size: between(1, 65_536),
        iops: between(BASE_IOPS, 80_000),
        kmsKeyId: text(/^arn:\S+$/, "the key's ARN"),
    }),
    ({ size = DEFAULT_VOLUME_GIB, iops = BASE_IOPS }) => {
        if (!known([size, iops])) return false;
        const most = Math.max(BASE_IOPS, size * IOPS_PER_GIB);
        return (
            iops > most &&
            `\`volume.iops\` is ${iops}, but AWS allows a volume of ${size} GiB at most ${most}. ` +
                `Pass fewer, or a \`volume.size\` of at least ${Math.ceil(iops / IOPS_PER_GIB)}.`
        );
    },
);

/** In milliseconds. */
export const SSH_TIMEOUT = spelt(timeoutLike("10m"), millisecondsOf);
const ssh = fields({
    via: plain(oneOf("ssm", "instance-connect", "bastion", "direct")),
    from: sources,
    bastion: BASTION,
    timeout: SSH_TIMEOUT,
});
const httpPort = refusing(
    ETCD_PORT,
    (port) =>
        Object.values(DEFAULT_PORTS).includes(port) &&
        `is ${port}, which etcd uses already. Pass another, such as 2382.`,
);
const endpoint = fields(
    {
        type: plain(oneOf("nlb", "route53")),
        zoneId: text(/^\w+$/, "a hosted zone's id"),
        name: text(/^[a-z0-9][a-z0-9.-]*[a-z0-9]$/, "a full name in lower case, with no final dot"),
    },
    ["type"],
);

const shape = fields(
    {
        subnetIds: refusing(listOf(id("subnet")), (ids) => ids.length === 0 && "is empty. Pass at least one subnet."),
        instanceType: text(/^[a-z][\w-]*\.[\w-]+$/, 'a type such as "m7g.large"'),
        ami: id("ami"),
        volume: plain(VOLUME),
        instanceProfile: text(/^[\w+=,.@-]+$/, "the profile's name, not its ARN"),
        securityGroupIds: listOf(id("sg")),
        tags: mapOf(text(/^/, "text")),
        clients: sources,
        peers: sources,
        ports: plain(fields({ http: plain(httpPort) })),
        unit: UNIT,
        ssh: plain(ssh),
        endpoint: plain(endpoint),
        mirror: text(/./, "a URL or a folder"),
    } satisfies Record<keyof Ec2Args, Schema>,
    ["subnetIds"],
);

const ARGS = refusing(shape, ({ ssh, endpoint, securityGroupIds }) => {
    if ((ssh?.via === "bastion") !== (ssh?.bastion !== undefined))
        return '`ssh.bastion` and `ssh.via: "bastion"` go together. Pass both.';
    if ((ssh?.via ?? "ssm") !== "ssm" && !ssh?.from && !securityGroupIds)
        return "Nothing opens port 22 for `ssh.via`. Pass `ssh.from`, or a group that does in `securityGroupIds`.";
    const lacksName = endpoint?.type === "route53" && !(endpoint.zoneId && endpoint.name);
    return lacksName && "A Route 53 `endpoint` needs `zoneId` and `name`. Pass both.";
});

/** Checks the plain values, and skips the Outputs. */
export function checkEc2Args(args: Ec2Args): void {
    parse(ARGS, plainPart(args));
}
