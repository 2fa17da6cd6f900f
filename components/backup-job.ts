import * as pulumi from "@pulumi/pulumi";
import { namePrefixOf } from "../backups/names";
import { uploadFiles } from "../backups/upload-script";
import { ROOT, trustBundle } from "../etcd/pki";
import { declareCertificate } from "./client-certificate";
import type { ClusterHandle } from "./cluster-handle";
import { whenMade } from "./hosted-resource";

/** The files of a scheduled snapshot. They resolve once the cluster is healthy. */
export function backupFiles(
    name: string,
    handle: ClusterHandle,
    opts: pulumi.CustomResourceOptions,
): pulumi.Output<Record<string, string>> {
    // With auth on, only root may take a snapshot.
    const { cert, key } = declareCertificate(`${name}-backup`, ROOT, handle, opts);
    const files = whenMade(handle.route, ({ identity }) =>
        pulumi
            .all([handle.data, handle.membership.clusterId, cert, key])
            .apply(([{ backup, slug, stack }, clusterId, ...pair]): Record<string, string> => {
                // Under `--continue-on-error`, the cluster may have been skipped.
                const { token, pki } = (identity as typeof identity | undefined) ?? { token: "" };
                return {
                    ...(backup?.s3 &&
                        uploadFiles(backup.s3, namePrefixOf({ slug, token, stack, clusterId }), backup.keep)),
                    ...(pki && { "ca.crt": trustBundle(pki), "client.pem": pair.join("") }),
                };
            }),
    );
    return pulumi.secret(files);
}
