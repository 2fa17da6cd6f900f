// The schema of `adopt`.
import type * as v from "valibot";
import { serverUrl } from "./backup";
import { OWN_CA } from "./certificates";
import { fields, flag, listOf, spelt, text, without } from "../checks";
import { known } from "../unknown";

const ca = without("-----", "is PEM. Give `{ cert, key }`.", fields(OWN_CA, ["cert", "key"]));
const clusterId = spelt(text(/^([\da-f]{1,16}|\d{17,20})$/i, "the id as text, in hex or in decimal"), (id) =>
    BigInt(id.length > 16 ? id : `0x${id}`).toString(16),
);
const endpoints = listOf(spelt(serverUrl, (url) => url.replace(/\/$/, "")));

export const adopt = spelt(
    fields({ endpoints, clusterId, ca, peerCa: ca, retire: flag }, ["endpoints", "clusterId"]),
    ({ retire = false, ...rest }) => ({ ...rest, retire }),
);

export type AdoptOptions = v.InferOutput<typeof adopt>;
/** Enough to find the cluster to adopt. */
export type Adoption = Pick<AdoptOptions, "endpoints" | "clusterId">;

export function checkAdoptedTls({ ca, endpoints }: AdoptOptions, tls: boolean): void {
    if (tls !== (ca !== undefined))
        throw new Error(
            "`adopt.ca` and `tls` disagree. For a cluster with TLS give `ca`, its CA and key. For one without, give `tls: false` and no `ca`.",
        );
    if (known(endpoints) && (endpoints.length === 0 || endpoints.some((url) => url.startsWith("https:") !== tls)))
        throw new Error(
            `\`adopt.endpoints\` is ${JSON.stringify(endpoints)}. Give at least one, each beginning with ${tls ? "https" : "http"}://.`,
        );
}
