// Compares a proxy's files with the spec that they were made from.
import { REVOCATION_FILE } from "../../drivers/tls-files";
import type { NodeState } from "../../drivers/driver";
import { TLS_FILES, trustFiles } from "../../etcd/config/config";
import { PROXY_FLAGS, UPSTREAM_CERTIFICATE, type ProxyFlags } from "../../etcd/config/proxy";
import type { Pki } from "../../etcd/pki/pki";
import type { Revocation } from "../../spec/status";
import { faultOfLeaf, faultOfRevocations, faultOfTrust } from "../observe/tls-drift";

/** A flag that an earlier release did not pass counts as empty. New `endpoints` need no restart. */
export function faultOfFlags(present: Partial<Record<string, string>>, wanted: ProxyFlags): string | undefined {
    const names = Object.keys({ ...wanted, ...present }).filter((name) => name !== "endpoints");
    const isEdited = (name: string): boolean => {
        const flag = PROXY_FLAGS.find((known) => known === name);
        return flag === undefined || (present[flag] ?? "") !== wanted[flag];
    };
    const edited = names.find(isEdited);
    return edited && `the flag --${edited} was edited`;
}

export interface IssuedTls {
    name: string;
    pki: Pki;
    /** False for a ticket of format 1, which may mean another CA by the same name. */
    knowsAuthorities: boolean;
    revoked?: Revocation[];
}

export function faultOfTls(
    { tls, revocations }: NodeState,
    { name, pki, knowsAuthorities, revoked }: IssuedTls,
): string | undefined {
    if (!tls) return undefined;
    const issuers = knowsAuthorities ? trustFiles(pki)[TLS_FILES.clientCa] : undefined;
    const faults = [
        [TLS_FILES.clientCa, faultOfTrust(tls[TLS_FILES.clientCa], issuers)],
        [TLS_FILES.server, faultOfLeaf(tls[TLS_FILES.server], issuers, [name])],
        [UPSTREAM_CERTIFICATE, faultOfLeaf(tls[UPSTREAM_CERTIFICATE], issuers, [""])],
        [REVOCATION_FILE, faultOfRevocations(revocations, revoked)],
    ];
    return faults.find(([, fault]) => fault)?.join(" ");
}
