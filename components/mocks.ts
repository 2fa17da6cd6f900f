// Outputs for a user's unit tests, where no hook runs.
import { runtime } from "@pulumi/pulumi";
import { digestOf } from "../base/json";
import type { Kind } from "../dynamic-providers/kinds";
import { kindOf } from "../dynamic-providers/resource-types";
import { placeSlots, type Ec2PlanState } from "../dynamic-providers/platforms/ec2-plan";
import type { KeyPair } from "../etcd/pki/pki";
import { parseOpenState } from "../spec/arguments";
import type { NodeSpec } from "../spec/node-spec";
import type { Identity } from "../spec/spec";
import { revealed } from "./plain-data";

type Inputs = Record<string, unknown>;

const pem = (label: string): string => `-----BEGIN ${label}-----\nbW9jaw==\n-----END ${label}-----\n`;
const PAIR: KeyPair = { cert: pem("CERTIFICATE"), key: pem("PRIVATE KEY") };
const AUTHORITY = { name: "mock", clientCa: PAIR, peerCa: PAIR, admin: PAIR };
const PASSWORDS = { own: "mock", next: "mock", earlier: [], client: "mock", rotations: {}, retired: [] };

/** The outputs that each kind of resource adds to its inputs. */
const OUTPUTS: Partial<Record<Kind, (inputs: Inputs, name: string) => object>> = {
    Release: (inputs) => ({ ...parseOpenState(inputs), isImplied: inputs.version === undefined }),
    Pki: ({ tls, login }): { identity: Identity } => ({
        identity: {
            token: "mock",
            signingKey: "mock",
            pki: tls ? { authorities: [AUTHORITY] } : undefined,
            passwords: login === "password" ? PASSWORDS : undefined,
        },
    }),
    NodeName: ({ prefix }) => ({ name: `${String(prefix)}-mock` }),
    Tag: ({ prefix }) => ({ tag: `${String(prefix)}-mock` }),
    LocalNode({ name }) {
        const client = 10_000 + 3 * (parseInt(digestOf({ name }).slice(0, 6), 16) % 6000);
        return { folder: `/mock/${String(name)}`, ports: { client, peer: client + 1, metrics: client + 2 } };
    },
    KubernetesAccess: ({ wantedNamespace, providerNamespace, freshTag }) => ({
        namespace: wantedNamespace ?? providerNamespace ?? "default",
        assigned: {},
        tag: freshTag,
    }),
    SshHost: () => ({ pins: { host: "mock", bastion: "" } }),
    SshKey: () => ({ privateKey: PAIR.key, publicKey: "ssh-ed25519 bW9jaw==" }),
    AwsAccess: () => ({ environment: {} }),
    Ec2Plan(inputs) {
        const { size, subnets, offered } = inputs as unknown as Ec2PlanState;
        return { slots: placeSlots(size, subnets, []), zones: subnets, ami: offered.ami };
    },
    Membership: ({ slots }, name) => ({
        clusterId: digestOf({ name }),
        lineage: [],
        epoch: [],
        members: (slots as { node: NodeSpec }[]).map(({ node }) => ({
            name: node.name,
            id: digestOf({ name: node.name }),
            clientUrl: node.clientUrl,
            peerUrl: node.peerUrl,
        })),
        locations: Object.fromEntries(
            (slots as { node: NodeSpec }[]).map(({ node }) => [node.name, node.location ?? {}]),
        ),
    }),
    LocalKeeperHome: (_inputs, name) => ({ folder: `/mock/${name}`, port: 2391 }),
    MachineKeeperHome: () => ({ key: { name: "mock", privateKey: PAIR.key, publicKey: "ssh-ed25519 bW9jaw==" } }),
    KeeperInstall: () => ({ stamp: "mock" }),
    Certificate: () => PAIR,
    Snapshot: (_inputs, name) => ({ location: `/mock/${name}.db` }),
};

/**
 * For `newResource` in `pulumi.runtime.setMocks`. This package's resources get outputs of the right shape, with
 * certificates that are placeholders. Any other resource gets its inputs back.
 */
export function mockResource({ type, name, inputs }: runtime.MockResourceArgs): { id: string; state: Inputs } {
    const outputsOf = OUTPUTS[kindOf(type) as Kind];
    return { id: `${name}-id`, state: { ...(inputs as Inputs), ...outputsOf?.(revealed(inputs as Inputs), name) } };
}
