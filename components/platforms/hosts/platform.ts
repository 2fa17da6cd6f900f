import * as pulumi from "@pulumi/pulumi";
import type { SshOptions } from "../../../drivers/ssh/driver";
import type { SshLogin } from "../../../drivers/ssh/connection/login";
import { withoutBrackets } from "../../../base/addresses";
import { DEFAULT_PORTS, type Ports } from "../../../etcd/config/ports";
import { between, fields, listOf, must, oneOf, plainPart, requirePlain, text } from "../../checks";
import { checkMirror } from "../../../spec/paths";
import type { ClusterContext, Platform, Site } from "../platform";
import { checkedInput, checkedOn } from "../../refusal";
import { bastionOf, checkBastion, declareBackupTimers, declareSshHost, SSH_CHECKS, urlOf } from "../ssh";
import type { HostArgs, HostsArgs } from "./args";

const { address, hostKey, ...keyChecks } = SSH_CHECKS;
const LOGIN_CHECKS = {
    ...keyChecks,
    sudo: oneOf(true, false),
    bastion: checkBastion,
    proxyCommand: must(
        (command) => [command].flat().every((word) => typeof word === "string" && word !== ""),
        "a command line, or a list of its words",
    ),
};
// The unit has no capability to bind a lower one.
const etcdPort = between(1024, 65535, "a port from 1024 to 65535");
const SHARED_CHECKS = {
    ...LOGIN_CHECKS,
    ports: fields({ client: etcdPort, peer: etcdPort, metrics: etcdPort, proxy: etcdPort, proxyMetrics: etcdPort }),
    // The unit has a /tmp of its own.
    dataDir: text(
        /^(?!\/(var\/)?tmp(\/|$))(?!.*\/\.\.(\/|$))\/[^\p{Cc}\\]*$/u,
        "an absolute path outside /tmp, with no .. and no backslash",
    ),
    mirror: text(/./, "a URL or a folder"),
};
const checkHost = fields(
    { ...LOGIN_CHECKS, name: text(/^(?!.*::)\P{Cc}+$/u, "a name"), address, peerAddress: address, hostKey },
    ["name", "address"],
);
const checkArgs = fields({ ...SHARED_CHECKS, hosts: listOf(checkHost) }, ["hosts"]);

/** Each node is a systemd unit on a machine that SSH reaches: bare metal, or a VM from any provider. */
export function hosts(args: HostsArgs): Platform {
    const byName = checkedOn(undefined, () => sortedHosts(args));
    return {
        slots: byName.map(({ name }) => name),
        runsProxies: true,
        setUp: (cluster) => siteOf(cluster, args, byName),
    };
}

function sortedHosts(args: HostsArgs | undefined): HostArgs[] {
    if (!Array.isArray(args?.hosts)) requirePlain({ hosts: args?.hosts });
    checkArgs(plainPart(args ?? {}), "");
    const given = args?.hosts ?? [];
    if (given.length === 0) throw new Error("`hosts` is empty. Give at least one host.");
    for (const [index, host] of given.entries()) {
        requirePlain({ [`hosts[${index}]`]: host, [`hosts[${index}].name`]: host.name });
        if (given.findIndex(({ name }) => name === host.name) < index)
            throw new Error(`\`hosts\` has two called "${host.name}". Give each its own name.`);
    }
    return given.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

function siteOf(cluster: ClusterContext, args: HostsArgs, byName: HostArgs[]): Site {
    const { tls, opts } = cluster;
    const verified = <Value>(
        input: pulumi.Input<Value>,
        check: (value: unknown, path: string) => void,
        path: string,
    ): pulumi.Output<pulumi.Unwrap<Value>> =>
        pulumi
            .output([input])
            .apply(([value]) => checkedOn(opts.parent, () => (check(value, path), value))) as pulumi.Output<
            pulumi.Unwrap<Value>
        >;
    const ports = verified(args.ports, SHARED_CHECKS.ports, "ports").apply((given) =>
        checkedOn(opts.parent, () => portsOf(given, cluster.upstream !== undefined)),
    );
    const dataDir = verified(args.dataDir, SHARED_CHECKS.dataDir, "dataDir").apply((given) =>
        (given ?? "/var/lib").replace(/(.)\/+$/, "$1"),
    );
    const mirror = checkedInput(opts.parent, args.mirror, checkMirror);
    const shared = Object.fromEntries(
        Object.keys(LOGIN_CHECKS).map((key) => [key, args[key as keyof typeof LOGIN_CHECKS]]),
    );

    const nodes = byName.map((host) => {
        const path = `hosts[${args.hosts.indexOf(host)}]`;
        const peerAddress = verified(
            pulumi.output([host.peerAddress, host.address]).apply(([peer, own]) => peer ?? own),
            address,
            `${path}.address`,
        );
        const url = (role: keyof Ports): pulumi.Output<string> =>
            pulumi.all([peerAddress, ports]).apply(([at, all]) => urlOf(tls, at ?? "", all[role]));
        const own = Object.fromEntries(Object.entries(host).filter(([, value]) => value !== undefined));
        const login = verified({ ...shared, ...own } as unknown as HostArgs, checkHost, path).apply((given) =>
            checkedOn(opts.parent, () => loginOf(given)),
        );
        return { peerUrl: url("peer"), clientUrl: url("client"), login };
    });
    const nodeIn = (slot: number): (typeof nodes)[number] =>
        nodes[slot] ??
        checkedOn(opts.parent, () => {
            throw new Error(`There is no host for slot ${slot}.`);
        });

    return {
        placement: (slot) => pulumi.output({ platform: "hosts", peerUrl: nodeIn(slot).peerUrl }),
        scheduleBackups(job) {
            declareBackupTimers(cluster, job);
        },
        declareNode({ slot, resourceName, name }) {
            const { peerUrl, clientUrl, login } = nodeIn(slot);
            // A machine has one node at an address, so a new name there rebuilds the member in place.
            const id = peerUrl.apply((url) => new URL(url).host);
            const host = declareSshHost(resourceName, { name, nodeId: id, dataDir, login }, opts);
            const options: Record<Exclude<keyof SshOptions, "device">, unknown> = {
                dataDir,
                ports,
                mirror,
                metricsHost: "127.0.0.1",
            };
            const spec = pulumi.output({
                id,
                name,
                peerUrl,
                clientUrl,
                clientNames: ["localhost", "127.0.0.1"],
                driver: "ssh",
                options,
            });
            return { spec, credentials: host.login, resources: [host.resource] };
        },
    };
}

function portsOf(given: pulumi.Unwrap<HostsArgs["ports"]>, isProxy: boolean): Ports {
    const { proxy = 23790, proxyMetrics = 23791, ...ports } = { ...DEFAULT_PORTS, ...given };
    const used = isProxy ? { ...ports, proxy, proxyMetrics } : ports;
    if (new Set(Object.values(used)).size < Object.keys(used).length)
        throw new Error(
            `\`ports\` comes to ${JSON.stringify(used)}. Give ${isProxy ? "five" : "three"} different ones.`,
        );
    return isProxy ? { client: proxy, peer: proxy, metrics: proxyMetrics } : ports;
}

function loginOf(host: pulumi.Unwrap<HostArgs>): SshLogin {
    const {
        port = 22,
        user = "root",
        sudo = user !== "root",
        privateKey,
        passphrase,
        agent,
        bastion,
        proxyCommand,
    } = host;
    if (bastion && proxyCommand)
        throw new Error(`The host "${host.name}" has both a \`bastion\` and a \`proxyCommand\`. Give one.`);
    const key = { privateKey, passphrase, agent };
    return {
        address: withoutBrackets(host.address),
        port,
        user,
        sudo,
        ...key,
        hostKey: host.hostKey,
        bastion: bastionOf(bastion, key),
        proxyCommand,
    };
}
