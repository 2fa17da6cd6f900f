import * as pulumi from "@pulumi/pulumi";
import type { SshOptions } from "../../../drivers/ssh/driver";
import type { SshLogin } from "../../../drivers/ssh/connection/login";
import { withoutBrackets } from "../../../base/addresses";
import { DEFAULT_PORTS, type Ports } from "../../../etcd/config/ports";
import { between, fields, flag, marked, must, namedList, parse, plain, refusing, text } from "../../../spec/checks";
import { checkedInput, checkedOn, plainPart } from "../../refusal";
import { MIRROR, whyTooLong } from "../../../spec/parts/paths";
import type { ClusterContext, Platform, Site } from "../platform";
import { BASTION, bastionOf, declareBackupTimers, declareSshHost, SSH_CHECKS, urlOf } from "../ssh";
import type { HostArgs, HostsArgs, LoginArgs } from "./args";
import { twinCheck } from "./twins";

const { address, hostKey, ...keyChecks } = SSH_CHECKS;
const LOGIN_CHECKS = {
    ...keyChecks,
    sudo: flag,
    bastion: BASTION,
    proxyCommand: must<string | string[]>(
        (command) => [command].flat().every((word) => typeof word === "string" && word !== ""),
        "a command line, or a list of its words",
    ),
};
const LOGIN_NAMES = Object.keys(LOGIN_CHECKS) as (keyof LoginArgs)[];
// The systemd unit lacks the capability to bind a port below 1024.
const etcdPort = between(1024, 65535, "a port from 1024 to 65535");
const SHARED_CHECKS = {
    ...LOGIN_CHECKS,
    ports: fields({ client: etcdPort, peer: etcdPort, metrics: etcdPort, proxy: etcdPort, proxyMetrics: etcdPort }),
    // The systemd unit has a private /tmp, so it would not see a folder there.
    dataDir: refusing(
        text(
            /^(?!\/(var\/)?tmp(\/|$))(?!.*\/\.\.(\/|$))\/[^\p{Cc}\\]*(?<!\s)$/u,
            "an absolute path outside /tmp, with no .. and no backslash",
        ),
        whyTooLong,
    ),
    mirror: text(/./, "a URL or a folder"),
};
const HOST = fields(
    { ...LOGIN_CHECKS, name: plain(text(/^(?!.*::)\P{Cc}+$/u, "a name")), address, peerAddress: address, hostKey },
    ["name", "address"],
);
const HOSTS = marked({ plain: "list" }, namedList(plain(HOST), "at least one host"));
const ARGS = fields({ ...SHARED_CHECKS, hosts: HOSTS }, ["hosts"]);

/** Each node is a systemd unit on a machine that SSH reaches: bare metal, or a VM from any provider. */
export function hosts(args: HostsArgs): Platform {
    checkedOn(undefined, () => {
        const given = parse(ARGS, plainPart(args) ?? {});
        given.hosts.map((host) => withShared(given, host)).forEach(twinCheck());
    });
    const byName = args.hosts.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    return {
        slots: byName.map(({ name }) => name),
        runsProxies: true,
        setUp: (cluster) => siteOf(cluster, args, byName),
    };
}

function siteOf(cluster: ClusterContext, args: HostsArgs, byName: HostArgs[]): Site {
    const { tls, opts } = cluster;
    const ports = checkedInput(opts.parent, SHARED_CHECKS.ports, args.ports, "ports").apply((given) =>
        checkedOn(opts.parent, () => portsOf(given, cluster.upstream !== undefined)),
    );
    const dataDir = checkedInput(opts.parent, SHARED_CHECKS.dataDir, args.dataDir, "dataDir").apply((given) =>
        (given ?? "/var/lib").replace(/(.)\/+$/, "$1"),
    );
    const mirror = checkedInput(opts.parent, MIRROR, args.mirror, "mirror");
    const shared: LoginArgs = Object.fromEntries(LOGIN_NAMES.map((key) => [key, args[key]]));
    const refuseTwin = twinCheck();

    const nodes = byName.map((host) => {
        const path = `hosts[${args.hosts.indexOf(host)}]`;
        const peerAddress = checkedInput(
            opts.parent,
            address,
            pulumi.output([host.peerAddress, host.address]).apply(([peer, own]) => peer ?? own),
            `${path}.address`,
        );
        const url = (role: keyof Ports): pulumi.Output<string> =>
            pulumi.all([peerAddress, ports]).apply(([at, all]) => urlOf(tls, at ?? "", all[role]));
        const login = pulumi.output({ shared, host }).apply((given) =>
            checkedOn(opts.parent, () => {
                const whole = parse(HOST, withShared(given.shared, given.host), path);
                refuseTwin(whole);
                return loginOf(whole);
            }),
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
            // The id is the peer address, which only one node can have. So a new name there rebuilds the member in place.
            const id = peerUrl.apply((url) => new URL(url).host);
            const host = declareSshHost(resourceName, { name, nodeId: id, dataDir, login }, opts);
            const options: Record<Exclude<keyof SshOptions, "device" | "volumeSize">, unknown> = {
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

/** A host's own way to log in, or to be reached, takes the place of the shared one even if that is of another kind. */
function withShared(shared: pulumi.Unwrap<LoginArgs>, host: pulumi.Unwrap<HostArgs>): pulumi.Unwrap<HostArgs> {
    const overruled = [
        ...(host.agent !== undefined && host.privateKey === undefined ? ["privateKey", "passphrase"] : []),
        ...((host.bastion ?? host.proxyCommand) === undefined ? [] : ["bastion", "proxyCommand"]),
    ];
    const lent = LOGIN_NAMES.filter((key) => host[key] === undefined && !overruled.includes(key));
    return { ...host, ...Object.fromEntries(lent.map((key) => [key, shared[key]])) };
}

function portsOf(given: pulumi.Unwrap<HostsArgs["ports"]>, isProxy: boolean): Ports {
    const { proxy = 23790, proxyMetrics = 23791, ...ports } = { ...DEFAULT_PORTS, ...given };
    const used = isProxy ? { ...ports, proxy, proxyMetrics } : ports;
    if (new Set(Object.values(used)).size < Object.keys(used).length)
        throw new Error(
            `\`ports\` comes to ${JSON.stringify(used)}. Pass ${isProxy ? "five" : "three"} different ones.`,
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
        throw new Error(
            `The host "${host.name}" has both a \`bastion\` and a \`proxyCommand\`. Remove one of the two.`,
        );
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
