import * as pulumi from "@pulumi/pulumi";
import type { Origin } from "../../backups/names";
import { uploadFiles } from "../../backups/job/upload-script";
import { PACKAGE_USER } from "../../etcd/client/login";
import { ROOT, trustBundle } from "../../etcd/pki/pki";
import type { Identity } from "../../spec/spec";
import { declareCertificate } from "../access/declare-certificate";
import type { ClusterHandle } from "../cluster/cluster-handle";
import { whenMadeWith } from "../outputs";

/** Uses the cluster id at the end of this run, so that snapshots get the new id straight after a restore or a recovery. */
export function originOf({ membership, data }: ClusterHandle): pulumi.Output<Origin> {
    const rest = pulumi.all([data, membership.clusterId]);
    return whenMadeWith(membership.identity, rest, ({ token }, [{ slug, stack }, clusterId]) => ({
        slug,
        token,
        stack,
        clusterId,
    }));
}

/** The files that the job for scheduled snapshots needs. They resolve once the cluster is healthy. */
export function backupFiles(
    name: string,
    handle: ClusterHandle,
    opts: pulumi.CustomResourceOptions,
): pulumi.Output<Record<string, string>> {
    // With auth on, only root may take a snapshot.
    const { cert, key } = declareCertificate(`${name}-backup`, ROOT, handle, opts, { names: ["backup.every"] });
    const files = pulumi
        .all([originOf(handle), handle.data, handle.membership.identity, cert, key])
        .apply(([origin, { backup }, identity, ...pair]): Record<string, string> => ({
            // Under `--continue-on-error`, the cluster may have been skipped.
            ...((origin as Origin | undefined) && backup?.s3 && uploadFiles(backup.s3, origin, backup.keep)),
            ...loginFiles(identity, pair.join("")),
        }));
    return pulumi.secret(files);
}

function loginFiles(identity: Identity | undefined, pem: string): Record<string, string> {
    const { pki, passwords } = identity ?? {};
    return {
        ...(pki && { "ca.crt": trustBundle(pki) }),
        ...(passwords ? { user: `${PACKAGE_USER}:${passwords.own}` } : pki && { "client.pem": pem }),
    };
}
