import { posix } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { SshOptions } from "../../../drivers/ssh/driver";
import { DEFAULT_PORTS } from "../../../etcd/config/ports";
import { fields, flag, line, marked, must, namedList, parse, plain, refusing, spelt, text } from "../../../spec/checks";
import { plainPart } from "../../plain-data";
import { whyTooLong } from "../../../spec/parts/paths";
import { known } from "../../../spec/unknown";
import { BASTION, ETCD_PORT, SSH_CHECKS, UNIT } from "../machines/check-args";
import type { HostArgs, HostsArgs, LoginArgs } from "./args";
import { LISTEN, listenOf } from "./listen";
import { duplicateAddressCheck } from "./twins";
import { whyBadlyZoned } from "./zones";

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
export const LOGIN_NAMES = Object.keys(LOGIN_CHECKS) as (keyof LoginArgs)[];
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
export const WAL_DIR = refusing(
    spelt(FOLDER, (path) => posix.normalize(path)),
    (path) =>
        /^\/(dev|run|(var\/)?tmp)(\/|$)/.test(path) &&
        `is "${path}", which is no folder on a disk. Pass the one where the disk is mounted.`,
);
export const DEFAULT_DATA_DIR = "/var/lib";
export const SHARED_CHECKS = {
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
export const HOST = fields(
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

/** A host's own way to log in, or to be reached, takes the place of the shared one even if that is of another kind. */
export function withShared(shared: pulumi.Unwrap<LoginArgs>, host: pulumi.Unwrap<HostArgs>): pulumi.Unwrap<HostArgs> {
    const overruled = [
        ...(host.agent !== undefined && host.privateKey === undefined ? ["privateKey", "passphrase"] : []),
        ...((host.bastion ?? host.proxyCommand) === undefined ? [] : ["bastion", "proxyCommand"]),
    ];
    const lent = LOGIN_NAMES.filter((key) => host[key] === undefined && !overruled.includes(key));
    return { ...host, ...Object.fromEntries(lent.map((key) => [key, shared[key]])) };
}

export function portsOf(given: pulumi.Unwrap<HostsArgs["ports"]>, isProxy: boolean): SshOptions["ports"] {
    const { client = DEFAULT_PORTS.client, peer = DEFAULT_PORTS.peer, metrics = DEFAULT_PORTS.metrics } = given ?? {};
    const { proxy = 23790, proxyMetrics = 23791, http } = given ?? {};
    const ports = { client, peer, metrics, ...(http && { http }) };
    const used = isProxy ? { ...ports, proxy, proxyMetrics } : ports;
    if (new Set(Object.values(used)).size < Object.keys(used).length)
        throw new Error(`\`ports\` comes to ${JSON.stringify(used)}. Pass ports that are all different.`);
    return isProxy ? { client: proxy, peer: proxy, metrics: proxyMetrics } : ports;
}

/** Returns `walDir`. */
export function requireApart(walDir: string | undefined, dataDir = DEFAULT_DATA_DIR): string | undefined {
    if (known(walDir) !== posix.normalize(dataDir)) return walDir;
    throw new Error("`walDir` is the same as `dataDir`. Pass a folder on another disk, or leave it out.");
}

export function checkHostsArgs(args: HostsArgs): void {
    const given = parse(ARGS, plainPart(args) ?? {});
    given.hosts.map((host) => withShared(given, host)).forEach(duplicateAddressCheck());
    for (const host of given.hosts) listenOf(given.listen, host);
    requireApart(given.walDir, given.dataDir);
    if (known(given.ports)) portsOf(given.ports, false);
}
