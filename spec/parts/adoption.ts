// The schema of `adopt`.
import type * as v from "valibot";
import { serverUrl } from "./backup";
import { OWN_CA } from "./certificates";
import { fields, flag, listOf, spelt, text, without } from "../checks";
import { known } from "../unknown";

const ca = without("-----", "is PEM. Pass `{ cert, key }`.", fields(OWN_CA, ["cert", "key"]));
const clusterId = spelt(text(/^\s*((0x)?[\da-f]{1,16}|\d{17,20})\s*$/i, "the id as text, in hex or in decimal"), (id) =>
    BigInt(/^\s*(0x|\d{17})/i.test(id) ? id : `0x${id.trim()}`).toString(16),
);
const endpoints = listOf(spelt(serverUrl, (url) => url.replace(/\/$/, "")));

export const adopt = spelt(
    fields({ endpoints, clusterId, ca, peerCa: ca, retire: flag }, ["endpoints", "clusterId"]),
    ({ retire = false, ...rest }) => ({ ...rest, retire }),
);

export type AdoptOptions = v.InferOutput<typeof adopt>;
/** Enough to find the cluster to adopt. */
export type Adoption = Pick<AdoptOptions, "endpoints" | "clusterId">;

/** The ids, in hex, that `clusterId` can stand for. etcd prints ids in hex and in decimal, and up to 16 digits can be either. */
export function clusterIdsOf({ clusterId }: Pick<Adoption, "clusterId">): string[] {
    return /^\d+$/.test(clusterId) ? [clusterId, BigInt(clusterId).toString(16)] : [clusterId];
}

export function checkAdoptedTls({ ca, endpoints }: AdoptOptions, tls: boolean): void {
    if (tls !== (ca !== undefined))
        throw new Error(
            "`adopt.ca` and `tls` disagree. If the cluster to adopt uses TLS, pass its CA's certificate and key as `adopt.ca`. " +
                "If it does not, set `tls: false` and leave `adopt.ca` out.",
        );
    const scheme = tls ? "https" : "http";
    const hasScheme = (url: string): boolean => url.toLowerCase().startsWith(`${scheme}:`);
    if (known(endpoints) && (endpoints.length === 0 || !endpoints.every(hasScheme)))
        throw new Error(
            `\`adopt.endpoints\` is ${JSON.stringify(endpoints)}. Pass at least one URL, each beginning with ${scheme}://.`,
        );
}
