import * as pulumi from "@pulumi/pulumi";
import { LIMITS } from "../../../base/limits";
import { patchOf } from "../../../base/versions";
import { seriesOf } from "../../../etcd/releases/versions";
import { between, fields, line, oneOf, secretText, text } from "../../../spec/checks";
import { checkedOn } from "../../refusal";
import type { ClusterContext } from "../platform";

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
