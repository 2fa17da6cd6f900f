// Compares a running proxy with what is asked for.
import { digestOf } from "../../base/json";
import { REVOCATION_FILE } from "../../drivers/tls-files";
import type { NodeState } from "../../drivers/driver";
import { proxyFlags, type ProxySettings } from "../../etcd/config/proxy";
import { fingerprintOf, isDue, isFromFuture, type LeafOptions } from "../../etcd/pki/pki";
import type { NodeSpec } from "../../spec/node-spec";
import { authoritiesOf, type Identity } from "../../spec/spec";
import type { Revocation } from "../../spec/status";
import type { ProxyTicket, Ingredient } from "../stored/proxy-ticket";
import type { NodeLayout } from "../../etcd/config/config";
import { serialNumbersOf } from "../../planner/facts/revocations";
import { faultOfFlags, faultOfTls } from "./drift";

export interface ProxySpec {
    identity: Identity;
    clusterId: string;
    nodes: NodeSpec[];
    endpoints: string[];
    version: string;
    settings: ProxySettings;
    leaves: LeafOptions;
    revoked?: Revocation[];
    timeouts: Record<string, string>;
}

interface RunningProxy {
    spec: ProxySpec;
    node: NodeSpec;
    ticket: ProxyTicket | undefined;
    state: NodeState;
    layout: NodeLayout;
}

/** What a proxy restarts to get, by the part of its ticket that is out of date. */
const CHANGES: Record<Ingredient, string> = {
    version: "the members' version",
    settings: "its new settings",
    namespace: "a new `namespace`, IN WHICH CLIENTS WILL NOT SEE THEIR OLD KEYS",
    certificates: "new certificates",
    authorities: "its new CAs",
    revoked: "the list of deleted certificates",
    name: "its new name",
    clusterId: "no cache of the cluster that was replaced",
};

/** Why the running proxy must restart. Empty if it need not. */
export function changesOf(proxy: RunningProxy): string[] {
    const { spec, node, ticket, state } = proxy;
    const wanted = madeFromOf(spec, node);
    // A ticket of format 1 knows its CAs by name alone.
    const madeFrom = { authorities: wanted.authorities, ...ticket?.madeFrom };
    const { validity } = ticket ?? {};
    const names = (Object.keys(CHANGES) as Ingredient[]).filter(
        (name) =>
            madeFrom[name] !== wanted[name] ||
            (name === "certificates" && validity && (isDue(validity) || isFromFuture(validity))),
    );
    const texts = names
        .filter((name) => name !== "authorities" || !names.includes("certificates"))
        .map((name) => CHANGES[name]);
    if (texts.length > 0) return texts;
    // Only now is it known that the files were made from this spec, so that any difference is an edit.
    const fault = faultOfFiles(proxy);
    if (fault) return [`its files put back, since ${fault}`];
    if (!state.outdated) return [];
    return [state.drift?.length ? `its node repaired, where ${state.drift.join(", and ")}` : "its new template"];
}

function faultOfFiles({ spec, node, ticket, state, layout }: RunningProxy): string | undefined {
    if (!ticket) return undefined;
    const { clientUrl, name } = node;
    const [{ pki }, isRevoking] = [spec.identity, ticket.madeFrom.revoked !== undefined];
    const revocationList = pki && isRevoking ? `${layout.tlsDir}/${REVOCATION_FILE}` : undefined;
    const flags = proxyFlags({ clientUrl, layout, endpoints: spec.endpoints, revocationList }, spec.settings);
    const knowsAuthorities = ticket.madeFrom.authorities !== undefined;
    return (
        faultOfFlags(ticket.flags, flags) ??
        (pki && faultOfTls(state, { name, pki, knowsAuthorities, revoked: spec.revoked }))
    );
}

export function madeFromOf(spec: ProxySpec, node: NodeSpec): ProxyTicket["madeFrom"] {
    const { version, settings, leaves, identity, clusterId } = spec;
    const names = node.clientNames ?? [];
    const certificates = digestOf({ ...leaves, names, authorities: authoritiesOf(identity) });
    const { namespace = "", ...rest } = settings;
    const authorities = identity.pki?.authorities.map(fingerprintOf).join();
    const serialNumbers = serialNumbersOf(spec.revoked);
    const revoked = serialNumbers.length > 0 ? digestOf({ serialNumbers: serialNumbers.sort() }) : undefined;
    const { name } = node;
    return { version, settings: digestOf(rest), namespace, certificates, authorities, revoked, name, clusterId };
}
