// Checks the arguments that are Kubernetes' own types against the models that its client generates from the API.
import * as v from "valibot";
import { fields, flag, isRecord, listOf, mapOf, must, type Schema } from "../../../spec/checks";
import type { KubernetesArgs } from "./args";

type Models = Record<string, { attributeTypeMap?: { baseName: string; type: string }[] } | undefined>;

const PEERS = "Array<V1NetworkPolicyPeer>";

/** In the notation of the models. An object gives the types of its fields. */
export const API_TYPES: Partial<Record<keyof KubernetesArgs, string | Record<string, string>>> = {
    affinity: "V1Affinity",
    tolerations: "Array<V1Toleration>",
    topologySpreadConstraints: "Array<V1TopologySpreadConstraint>",
    env: "Array<V1EnvVar>",
    volumes: "Array<V1Volume>",
    volumeMounts: "Array<V1VolumeMount>",
    podSpec: "V1PodSpec",
    networkPolicy: { clients: PEERS, metrics: PEERS, peers: PEERS },
};

const string = must((value) => typeof value === "string", "text");
const SCALARS: Record<string, Schema | undefined> = {
    string,
    number: must(Number.isInteger, "a whole number"),
    boolean: flag,
    "{ [key: string]: string; }": mapOf(string),
};

/** The models are hundreds of files, so they are loaded only for a program that passes such an argument. */
export async function schemaOfApiType(type: string | Record<string, string>): Promise<Schema> {
    const models = (await import("@kubernetes/client-node/dist/gen/models/all.js")) as unknown as Models;
    const objectOf = (types: [name: string, type: string][]): Schema =>
        fields(Object.fromEntries(types.map(([name, each]) => [name, v.lazy(() => schemaOf(each))])));
    const schemaOf = (name: string): Schema => {
        const [, item] = /^Array<(.*)>$/.exec(name) ?? [];
        if (item) return listOf(schemaOf(item));
        const attributes = models[name]?.attributeTypeMap;
        if (attributes) return objectOf(attributes.map(({ baseName, type: each }) => [baseName, each]));
        return SCALARS[name] ?? v.unknown();
    };
    return isRecord(type) ? objectOf(Object.entries(type)) : schemaOf(type);
}
