// What hosts() and ec2() share.
import * as pulumi from "@pulumi/pulumi";
import type { SshLogin } from "../../drivers/ssh/connection/login";
import type { SshHostInputs, SshHostState } from "../../dynamic-providers/platforms/ssh-host";
import { withoutBrackets } from "../../base/addresses";
import { LIMITS } from "../../base/limits";
import { declareBackupTrial } from "../backups/backup-trial";
import { patchOf } from "../../base/versions";
import { seriesOf } from "../../etcd/releases/versions";
import { between, fields, line, oneOf, secretText, text } from "../../spec/checks";
import { declareDynamic } from "../dynamic-resource";
import { whenMadeWith } from "../outputs";
import { checkedOn } from "../refusal";
import type { BackupJob, ClusterContext } from "./platform";

export interface SshKeyArgs {
    /** The text of an OpenSSH, PEM or PKCS#8 key. Default: the keys of the agent. @secret */
    privateKey?: pulumi.Input<string | undefined>;
    /** Of `privateKey`. Default: none. @secret */
    passphrase?: pulumi.Input<string | undefined>;
    /** The agent's socket. Default: `SSH_AUTH_SOCK`. */
    agent?: pulumi.Input<string | undefined>;
}

export interface BastionArgs extends SshKeyArgs {
    address: pulumi.Input<string>;
    /** Default: 22. */
    port?: pulumi.Input<number | undefined>;
    user: pulumi.Input<string>;
    /** Its public key or fingerprint. Default: the one that it shows first, which is then pinned. */
    hostKey?: pulumi.Input<string | undefined>;
}

/** Options of each member's systemd unit. A change restarts the members, one at a time. A node keeps the defaults that it was installed with. */
export interface UnitArgs {
    /** systemd's `OOMScoreAdjust`, from -1000 to 1000. The lower it is, the later the kernel kills etcd for memory. Default: -999. */
    oomScoreAdjust?: pulumi.Input<number | undefined>;
    /** systemd's `IOSchedulingClass`. Default: `"best-effort"`. */
    ioSchedulingClass?: pulumi.Input<"best-effort" | "realtime" | undefined>;
    /** systemd's `IOSchedulingPriority`, from 0, the highest, to 7. Default: 0. */
    ioSchedulingPriority?: pulumi.Input<number | undefined>;
    /** systemd's `Nice`, from -20, the highest priority for the processor, to 19. Default: systemd's own. */
    nice?: pulumi.Input<number | undefined>;
}

export const UNIT = fields({
    oomScoreAdjust: between(-1000, 1000),
    ioSchedulingClass: oneOf("best-effort", "realtime"),
    ioSchedulingPriority: between(0, 7),
    nice: between(-20, 19),
});

/** The systemd unit lacks the capability to bind a port below 1024. */
export const ETCD_PORT = between(1024, 65535, "a port from 1024 to 65535");

export const SSH_CHECKS = {
    address: text(
        /^(\[[\da-f:.]+\]|[\da-f.]*:[\da-f.]*:[\da-f:.]*|\w[\w.-]*)$/i,
        "a host name or an IP address, with no user or port",
    ),
    port: between(1, 65535, "a port's number"),
    user: line("a user's name"),
    privateKey: secretText,
    passphrase: secretText,
    agent: line("the path of a socket"),
    hostKey: text(/./, "a public key or a fingerprint", LIMITS.documentCharacters),
};

export const BASTION = fields(SSH_CHECKS, ["address", "user"]);

/** A bastion with no key or agent of its own uses `key`. */
export function bastionOf(
    bastion: pulumi.Unwrap<BastionArgs> | undefined,
    key: pulumi.Unwrap<SshKeyArgs> = {},
): SshLogin["bastion"] {
    if (!bastion) return undefined;
    const lent = (bastion.privateKey ?? bastion.agent) ? {} : key;
    return { ...bastion, ...lent, address: withoutBrackets(bastion.address), port: bastion.port ?? 22 };
}

export function urlOf(tls: boolean, address: string, port: number): string {
    const host = address.includes(":") ? `[${withoutBrackets(address)}]` : address;
    // The URL class spells an IPv6 address as etcd will.
    return `${tls ? "https" : "http"}://${new URL(`http://${host}`).hostname}:${port}`;
}

/** The first patches that check the list of revoked certificates on a port that serves only gRPC (GHSA-3wh4-j44w-pg92). */
const SPLITS_SAFELY_FROM: Partial<Record<string, number>> = { "3.5": 32, "3.6": 13 };

export function checkHttpPortVersion(version: string): void {
    const series = seriesOf(version);
    const least = SPLITS_SAFELY_FROM[series] ?? 0;
    if (patchOf(version) >= least) return;
    throw new Error(
        `\`ports.http\` is set, with which etcd ${version} would accept revoked certificates. ` +
            `Set \`version\` to ${series}.${least} or later, or leave \`ports.http\` out.`,
    );
}

/** The separate HTTP port, once the cluster's version is known to be fit for one. */
export function checkedHttpPort({ tls, version, opts }: ClusterContext, port: number): pulumi.Output<number> {
    return version.apply((known) =>
        checkedOn(opts.parent, () => {
            if (tls) checkHttpPortVersion(known);
            return port;
        }),
    );
}

/** Declares the resource that first logs in to a node's machine. The login that it returns has the pinned keys. */
export function declareSshHost(
    resourceName: string,
    inputs: { [Key in keyof SshHostInputs]: pulumi.Input<SshHostInputs[Key]> },
    opts: pulumi.CustomResourceOptions,
): { resource: pulumi.Resource; login: pulumi.Output<SshLogin> } {
    const given = pulumi.secret(inputs.login) as pulumi.Output<SshLogin>;
    const resource = declareDynamic<Omit<SshHostState, "formerPins">>(
        "SshHost",
        resourceName,
        { patienceMs: undefined, ...inputs, login: given, pins: undefined },
        { ...opts, additionalSecretOutputs: ["login"] },
    );
    const login = whenMadeWith(resource.pins, given, (pins, { hostKey, bastion, ...rest }): SshLogin => ({
        ...rest,
        hostKey: hostKey ?? pins.host,
        bastion: bastion && { ...bastion, hostKey: bastion.hostKey ?? pins.bastion },
    }));
    return { resource, login };
}

export function declareBackupTimers(cluster: ClusterContext, { everyMinutes, files, nodes }: BackupJob): void {
    const { version, opts } = cluster;
    const job = pulumi.secret({ everyMinutes, files });
    const machines = nodes.map(({ resourceName, spec, credentials }) => {
        const machine = { node: spec, login: pulumi.secret(credentials) };
        const timer = declareDynamic(
            "BackupTimer",
            resourceName,
            { ...machine, version, job },
            { ...opts, additionalSecretOutputs: ["login", "job"] },
        );
        return { machine, timer };
    });
    declareBackupTrial(cluster, {
        job: { everyMinutes, files, version },
        runner: { machines: machines.map(({ machine }) => machine) },
        dependsOn: machines.map(({ timer }) => timer),
    });
}
