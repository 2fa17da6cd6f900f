import { posix } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { SshOptions } from "../../../drivers/ssh/driver";
import type { SshLogin } from "../../../drivers/ssh/connection/login";
import { withoutBrackets } from "../../../base/addresses";
import { DEFAULT_PORTS, type Ports } from "../../../etcd/config/ports";
import { fields, flag, line, marked, must, namedList, parse, plain, refusing, spelt, text } from "../../../spec/checks";
import { onMachine } from "../../keepers/on-machine";
import { checkedInput, checkedOn, outputOf, plainPart } from "../../refusal";
import { MIRROR, whyTooLong } from "../../../spec/parts/paths";
import { known } from "../../../spec/unknown";
import type { ClusterContext, NodeContext, Platform, Site } from "../platform";
import {
    BASTION,
    bastionOf,
    checkedHttpPort,
    declareBackupTimers,
    declareSshHost,
    ETCD_PORT,
    SSH_CHECKS,
    UNIT,
    urlOf,
} from "../ssh";
import type { HostArgs, HostsArgs, LoginArgs } from "./args";
import { LISTEN, listenOf } from "./listen";
import { twinCheck } from "./twins";
import { pickHosts, whyBadlyZoned } from "./zones";
import type { SshHostInputs } from "../../../dynamic-providers/platforms/ssh-host";
import type { Former } from "../../cluster/reclaim";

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
// The systemd unit has a private /tmp, so it would not see a folder there.
const FOLDER = spelt(
    refusing(
        text(
            /^(?!\/(var\/)?tmp(\/|$))(?!.*\/\.\.(\/|$))\/[^\p{Cc}\\]*(?<!\s)$/u,
            "an absolute path outside /tmp and /var/tmp, with no .. and no backslash",
        ),
        whyTooLong,
    ),
    (path) => path.replace(/(.)\/+$/, "$1"),
);
const WAL_DIR = refusing(
    spelt(FOLDER, (path) => posix.normalize(path)),
    (path) =>
        /^\/(dev|run|(var\/)?tmp)(\/|$)/.test(path) &&
        `is "${path}", which is no folder on a disk. Pass the one where the disk is mounted.`,
);
const DEFAULT_DATA_DIR = "/var/lib";
const SHARED_CHECKS = {
    ...LOGIN_CHECKS,
    ports: fields({
        client: ETCD_PORT,
        peer: ETCD_PORT,
        metrics: ETCD_PORT,
        http: ETCD_PORT,
        proxy: ETCD_PORT,
        proxyMetrics: ETCD_PORT,
    }),
    dataDir: FOLDER,
    walDir: WAL_DIR,
    listen: LISTEN,
    unit: UNIT,
    mirror: text(/./, "a URL or a folder"),
};
const HOST = fields(
    {
        ...LOGIN_CHECKS,
        name: plain(text(/^(?!.*::)\P{Cc}+$/u, "a name")),
        address,
        peerAddress: address,
        hostKey,
        zone: plain(line('the name of a zone, such as "rack-1"')),
        listen: LISTEN,
    },
    ["name", "address"],
);
const HOSTS = marked({ plain: "list" }, refusing(namedList(plain(HOST), "at least one host"), whyBadlyZoned));
const ARGS = fields({ ...SHARED_CHECKS, hosts: HOSTS }, ["hosts"]);

/** Each node is a systemd unit on a machine that SSH reaches: bare metal, or a VM from any provider. */
export function hosts(args: HostsArgs): Platform {
    checkedOn(undefined, () => {
        const given = parse(ARGS, plainPart(args) ?? {});
        given.hosts.map((host) => withShared(given, host)).forEach(twinCheck());
        for (const host of given.hosts) listenOf(given.listen, host);
        requireApart(given.walDir, given.dataDir);
        if (known(given.ports)) portsOf(given.ports, false);
    });
    const byName = args.hosts.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    return {
        slots: byName.map(({ name }) => name),
        runsProxies: true,
        reclaimsInPlace: true,
        setUp: (cluster) => siteOf(cluster, args, pickHosts(byName, cluster.size), byName),
    };
}

function siteOf(cluster: ClusterContext, args: HostsArgs, picked: HostArgs[], byName: HostArgs[]): Site {
    const { tls, opts } = cluster;
    const isProxy = cluster.upstream !== undefined;
    const ports = checkedInput(opts.parent, SHARED_CHECKS.ports, args.ports, "ports").apply((given) =>
        checkedOn(opts.parent, () => portsOf(given, isProxy)),
    );
    const dataDir = checkedInput(opts.parent, SHARED_CHECKS.dataDir, args.dataDir, "dataDir").apply(
        (given) => given ?? DEFAULT_DATA_DIR,
    );
    const walDir = pulumi
        .all([checkedInput(opts.parent, WAL_DIR, args.walDir, "walDir"), dataDir])
        .apply(([given, data]) => checkedOn(opts.parent, () => requireApart(given, data)));
    const httpPort = ports.apply(({ http }) =>
        pulumi.output(http === undefined ? undefined : checkedHttpPort(cluster, http)),
    );
    const unit = checkedInput(opts.parent, UNIT, args.unit, "unit");
    const sharedListen = checkedInput(opts.parent, LISTEN, args.listen, "listen");
    const mirror = checkedInput(opts.parent, MIRROR, args.mirror, "mirror");
    const shared: LoginArgs = Object.fromEntries(LOGIN_NAMES.map((key) => [key, args[key]]));
    const refuseTwin = twinCheck();

    const nodes = byName
        .map((host) => {
            const path = `hosts[${args.hosts.indexOf(host)}]`;
            const peerAddress = checkedInput(
                opts.parent,
                address,
                outputOf([host.peerAddress, host.address]).apply(([peer, own]) => peer ?? own),
                `${path}.address`,
            );
            const url = (role: keyof Ports): pulumi.Output<string> =>
                pulumi.all([peerAddress, ports]).apply(([at, all]) => urlOf(tls, at ?? "", all[role]));
            const login = outputOf({ shared, host }).apply((given) =>
                checkedOn(opts.parent, () => {
                    const whole = parse(HOST, withShared(given.shared, given.host), path);
                    refuseTwin(whole);
                    return loginOf(whole);
                }),
            );
            const httpUrl = pulumi
                .all([peerAddress, httpPort])
                .apply(([at, port]) => (port === undefined ? undefined : urlOf(tls, at ?? "", port)));
            const listen = pulumi
                .all([sharedListen, checkedInput(opts.parent, LISTEN, host.listen, `${path}.listen`), peerAddress])
                .apply(([all, own, at]) =>
                    checkedOn(opts.parent, () => listenOf(all, { name: host.name, address: at ?? "", listen: own })),
                );
            return { host, peerUrl: url("peer"), clientUrl: url("client"), httpUrl, listen, login };
        })
        .filter(({ host }) => picked.includes(host));
    const nodeIn = (slot: number): (typeof nodes)[number] =>
        nodes[slot] ??
        checkedOn(opts.parent, () => {
            throw new Error(`There is no host for slot ${slot}.`);
        });

    return {
        slots: picked.map(({ name }) => name),
        placement: (slot) => pulumi.output({ platform: "hosts", peerUrl: nodeIn(slot).peerUrl }),
        keepers: onMachine("127.0.0.1"),
        scheduleBackups(job) {
            declareBackupTimers(cluster, job);
        },
        declareNode({ slot, resourceName, name, former }) {
            const { host: given, peerUrl, clientUrl, httpUrl, listen, login } = nodeIn(slot);
            // The id is the peer address, which only one node can have. So a new name there rebuilds the member in place.
            const id = peerUrl.apply((url) => new URL(url).host);
            const formerPins = cluster.former && pinsOf(cluster.former, former);
            const host = declareSshHost(resourceName, { name, nodeId: id, login, formerPins }, opts);
            const options: Partial<Record<keyof SshOptions, unknown>> = {
                dataDir,
                ports,
                mirror,
                metricsHost: "127.0.0.1",
                ...(!isProxy && { walDir, listen, unit }),
            };
            const spec = pulumi.output({
                id,
                name,
                peerUrl,
                clientUrl,
                httpUrl,
                clientNames: ["localhost", "127.0.0.1"],
                driver: "ssh",
                options,
            });
            const location = { host: given.name, zone: given.zone };
            return { spec, location, credentials: host.login, resources: [host.resource] };
        },
    };
}

/** Only while the node is being reclaimed. A machine that is rebuilt later has another key. */
function pinsOf({ logins }: Former, former: NodeContext["former"]): pulumi.Output<SshHostInputs["formerPins"]> {
    const pins = pulumi.all([logins, former]).apply(([all, node]) => {
        const login = node && (all[node.id] as SshLogin | undefined);
        return login && { host: login.hostKey, bastion: login.bastion?.hostKey };
    });
    return pulumi.unsecret(pins);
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

function portsOf(given: pulumi.Unwrap<HostsArgs["ports"]>, isProxy: boolean): SshOptions["ports"] {
    const { proxy = 23790, proxyMetrics = 23791, http, ...three } = { ...DEFAULT_PORTS, ...given };
    const ports = { ...three, ...(http && { http }) };
    const used = isProxy ? { ...ports, proxy, proxyMetrics } : ports;
    if (new Set(Object.values(used)).size < Object.keys(used).length)
        throw new Error(`\`ports\` comes to ${JSON.stringify(used)}. Pass ports that are all different.`);
    return isProxy ? { client: proxy, peer: proxy, metrics: proxyMetrics } : ports;
}

/** Returns `walDir`. */
function requireApart(walDir: string | undefined, dataDir = DEFAULT_DATA_DIR): string | undefined {
    if (known(walDir) !== posix.normalize(dataDir)) return walDir;
    throw new Error("`walDir` is the same as `dataDir`. Pass a folder on another disk, or leave it out.");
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
