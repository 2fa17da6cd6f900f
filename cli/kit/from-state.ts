// Derives a cluster's kit from a stack's state.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { hasCode, messageOf } from "../../base/errors";
import type { StoredRelease } from "../../dynamic-providers/cluster/release";
import { kitOf, type KitParts } from "../../dynamic-providers/cluster/kit-of-state";
import type { MembershipState } from "../../dynamic-providers/cluster/membership-state";
import type { NodeInputs } from "../../dynamic-providers/cluster/node-driver";
import type { NodeNameState } from "../../dynamic-providers/cluster/node-name";
import { STATE_FORMAT, type Kind } from "../../dynamic-providers/kinds";
import { kindOf } from "../../dynamic-providers/resource-types";
import type { ProxySetState } from "../../dynamic-providers/proxy/proxy-set";
import { labelOf } from "../../dynamic-providers/reclaim/request";
import { isRecord } from "../../spec/checks";
import type { Kit } from "../../spec/kit";
import { misuse } from "../exit";

interface Resource {
    urn: string;
    type: string;
    id?: string;
    parent?: string;
    /** It has been replaced, and waits to be deleted. */
    delete?: boolean;
    outputs?: Record<string, unknown>;
}

/** The key and the value by which Pulumi marks a secret. */
const [SIGNATURE, SECRET] = ["4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"];

export async function exportState(stack: string | undefined): Promise<string> {
    const args = ["stack", "export", "--show-secrets", "--non-interactive", ...(stack ? [`--stack=${stack}`] : [])];
    try {
        const env = { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true" };
        return (await promisify(execFile)("pulumi", args, { env, maxBuffer: Infinity })).stdout;
    } catch (error) {
        const { stderr = "" } = error as { stderr?: string };
        const cause = hasCode(error, "ENOENT") ? "`pulumi` is not installed" : stderr.trim() || messageOf(error);
        throw misuse(
            `Cannot read the stack: ${cause.replace(/^error: |\.$/g, "")}.\n` +
                "Run this in the folder of the cluster's program, with its stack selected. Or pass --kit FILE.",
        );
    }
}

/** `name` chooses among the stack's Clusters. */
export function kitFromState(exported: string, name: string | undefined): Kit {
    const { deployment } = JSON.parse(exported, revealed) as { deployment?: { resources?: Resource[] } };
    const all = deployment?.resources ?? [];
    const membership = choose(ofKind(all, "Membership"), name);
    if (Number(membership.outputs?.format) > STATE_FORMAT)
        throw misuse("This cluster was stored by a newer pulumi-etcd-cluster. Install that release.");
    const state = stateOf<MembershipState>(membership);

    const own = all.filter(({ parent }) => parent === membership.parent);
    const proxySets = ofKind(all, "ProxySet").filter(
        (set) => stateOf<ProxySetState>(set).cluster.identity.token === state.identity.token,
    );
    const ofProxies = all.filter(({ parent }) => proxySets.some((set) => set.parent === parent));
    const members = ofKind(own, "Member").map(stateOf<NodeInputs>);
    const logins = [...proxySets.map(stateOf<ProxySetState>), state, ...members].map(({ credentials }) => credentials);
    const names = ofKind([...ofProxies, ...own], "NodeName").map(stateOf<NodeNameState>);
    const parts: KitParts = {
        name: nameOf(membership),
        credentials: Object.fromEntries(logins.flatMap((login) => Object.entries(login ?? {}))),
        inherited: ofKind(own, "Release").map(stateOf<StoredRelease>)[0]?.inherited,
        placements: Object.fromEntries(names.map((node) => [labelOf(node.name), node.placement])),
        tag: ofKind(own, "KubernetesAccess")[0]?.id,
        resources: [...own, ...ofProxies].flatMap((resource) => {
            const { type, id } = resource;
            const isOfProxy = ofProxies.includes(resource) || undefined;
            return id && !kindOf(type) ? { type, name: nameOf(resource), id, isOfProxy } : [];
        }),
    };
    return kitOf(
        membership.id ?? "",
        state,
        parts,
        members.map(({ node }) => node),
    );
}

function choose(memberships: Resource[], name: string | undefined): Resource {
    const names = memberships.map(nameOf).join(", ");
    const [one, other] = memberships.filter((each) => name === undefined || [nameOf(each), each.parent].includes(name));
    if (one && !other) return one;
    if (memberships.length === 0)
        throw misuse("This stack has no etcd cluster. Select its stack, pass --stack NAME, or pass --kit FILE.");
    if (!one) throw misuse(`This stack has no Cluster "${name ?? ""}". It has ${names}.`);
    const choices = name === undefined ? names : memberships.map(({ parent }) => parent).join(", ");
    throw misuse(`This stack has more than one Cluster. Pass --cluster with one of ${choices}.`);
}

const ofKind = (resources: Resource[], kind: Kind): Resource[] =>
    resources.filter((resource) => kindOf(resource.type) === kind && !resource.delete);

// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- The caller knows the resource's kind.
const stateOf = <State>({ outputs }: Resource): State => outputs as State;

const nameOf = ({ urn }: Resource): string => urn.split("::").slice(3).join("::");

function revealed(_key: string, value: unknown): unknown {
    return isRecord(value) && value[SIGNATURE] === SECRET ? JSON.parse(String(value.plaintext), revealed) : value;
}
