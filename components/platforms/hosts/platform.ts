import * as pulumi from "@pulumi/pulumi";
import type { SshOptions } from "../../../drivers/ssh/driver";
import type { Ports } from "../../../etcd/config/ports";
import { parse } from "../../../spec/checks";
import { onMachine } from "../../keepers/on-machine";
import { checkedInput, checkedOn } from "../../refusal";
import { outputOf } from "../../outputs";
import { MIRROR } from "../../../spec/parts/paths";
import type { ClusterContext, Platform, Site } from "../platform";
import { checkedHttpPort, SSH_CHECKS, UNIT } from "../machines/check-args";
import { declareSshHost, urlOf } from "../machines/ssh-host";
import { declareBackupTimers } from "../machines/backup-timers";
import type { HostArgs, HostsArgs, LoginArgs } from "./args";
import { LISTEN, listenOf } from "./listen";
import { duplicateAddressCheck } from "./twins";
import { pickHosts } from "./zones";
import {
    LOGIN_NAMES,
    WAL_DIR,
    DEFAULT_DATA_DIR,
    SHARED_CHECKS,
    HOST,
    withShared,
    portsOf,
    requireApart,
    checkHostsArgs,
} from "./check-args";
import { pinsOf, loginOf } from "./login";

/** Each node is a systemd unit on a machine that SSH reaches: bare metal, or a VM from any provider. */
export function hosts(args: HostsArgs): Platform {
    checkedOn(undefined, () => {
        checkHostsArgs(args);
    });
    const byName = args.hosts.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    return {
        slots: byName.map(({ name }) => name),
        runsProxies: true,
        reclaimsInPlace: true,
        setUp: (cluster) => declareSite(cluster, args, pickHosts(byName, cluster.size), byName),
    };
}

function declareSite(cluster: ClusterContext, args: HostsArgs, picked: HostArgs[], byName: HostArgs[]): Site {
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
    const refuseTwin = duplicateAddressCheck();

    const nodes = byName
        .map((host) => {
            const path = `hosts[${args.hosts.indexOf(host)}]`;
            const peerAddress = checkedInput(
                opts.parent,
                SSH_CHECKS.address,
                outputOf([host.peerAddress, host.address]).apply(([peer, own]) => peer ?? own),
                `${path}.${host.peerAddress === undefined ? "address" : "peerAddress"}`,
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
