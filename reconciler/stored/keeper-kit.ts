// Cuts a cluster's secrets down to those that a keeper's duties need.
import type { Authority, Pki } from "../../etcd/pki/pki";
import type { KeeperKit, KeeperOptions } from "../../spec/keeper-kit";
import type { Identity, Spec } from "../../spec/spec";
import type { Status } from "../../spec/status";
import { storedSpecOf } from "../../spec/stored-spec";
import { joinsMembers } from "../../planner/facts/keeping";
import { publicKeyOf } from "./signatures";

export const issuesCertificates = (options: KeeperOptions): boolean =>
    joinsMembers(options) || options.duties.includes("renew");

export function keeperKitOf(spec: Spec, { clusterId, lineage, epoch }: Status, options: KeeperOptions): KeeperKit {
    return {
        ...options,
        identity: identityFor(spec.identity, options),
        status: { clusterId, lineage, epoch },
        nodes: spec.nodes,
        backup:
            spec.isBackupByKeeper && options.duties.includes("backup") && spec.backup
                ? { ...spec.backup, kitTo: undefined }
                : undefined,
        // No stored spec has this generation, so the keeper stops as soon as it can read one.
        spec: storedSpecOf(spec, 0, true),
    };
}

function identityFor(identity: Identity, options: KeeperOptions): Identity {
    const { token, pki, claimant, passwords, tokenKey, hasStrictTls } = identity;
    return {
        token,
        claimant,
        hasStrictTls,
        signingKey: { publicKey: publicKeyOf(identity) },
        pki: pki && pkiFor(pki, issuesCertificates(options)),
        // With `next`, it still logs in after a rotation that was cut short.
        passwords: passwords && {
            own: passwords.own,
            next: passwords.next,
            earlier: [],
            client: "",
            rotations: {},
            retired: [],
        },
        tokenKey: joinsMembers(options) ? tokenKey : undefined,
    };
}

function pkiFor({ authorities }: Pki, mayIssue: boolean): Pki {
    const withoutKeys = (authority: Authority): Authority => ({
        ...authority,
        clientCa: { cert: authority.clientCa.cert, key: "" },
        peerCa: { cert: authority.peerCa.cert, key: "" },
    });
    return {
        authorities: authorities.map((authority, index) => {
            if (index > 0) return { ...withoutKeys(authority), admin: { cert: "", key: "" } };
            return mayIssue ? authority : withoutKeys(authority);
        }),
    };
}
