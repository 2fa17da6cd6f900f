// The schema of `adopt`.
import * as v from "valibot";
import { between, fields, flag, line, plain, refusing, secretText, spelt, text, without, gaplessList } from "../checks";
import { known } from "../unknown";
import { serverUrl } from "./paths";
import { fileText, OWN_CA } from "./certificates";

const ca = without("-----", "is PEM. Pass `{ cert, key }`.", fields(OWN_CA, ["cert", "key"]));
const clusterId = spelt(text(/^\s*((0x)?[\da-f]{1,16}|\d{17,20})\s*$/i, "the id as text, in hex or in decimal"), (id) =>
    BigInt(/^\s*(0x|\d{17})/i.test(id) ? id : `0x${id.trim()}`).toString(16),
);
const endpoints = gaplessList(spelt(serverUrl, (url) => url.replace(/\/$/, "")));

/** A file's byte order mark and last line break are no part of a password. A chart's scripts drop that line break too. */
const password = v.pipe(
    secretText,
    v.transform((given) => given.replace(/^\uFEFF|[\r\n]+$/g, "")),
    v.nonEmpty("is empty. Pass the password of etcd's `root`, or leave it out."),
);
const peerName = text(/^\P{Cc}{1,64}$/u, "a common name that the old members' `--peer-cert-allowed-cn` lists");

const kubernetes = fields(
    {
        namespace: text(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, "the name of the old pods' namespace"),
        kubeconfig: secretText,
        context: secretText,
        cluster: secretText,
    },
    ["namespace"],
);
const ssh = fields({
    address: text(/^(?!-)[\w.:[\]-]+$/, "a DNS name or an IP address"),
    port: between(1, 65535),
    user: line("a user's name"),
    privateKey: secretText,
    passphrase: secretText,
    hostKey: secretText,
});
const through = refusing(
    fields({ kubernetes: plain(kubernetes), ssh }),
    (given) => !given.kubernetes === !given.ssh && "takes one route. Pass either `kubernetes` or `ssh`.",
);

export type AdoptRoute = v.InferOutput<typeof through>;

export const adopt = spelt(
    fields(
        {
            endpoints,
            clusterId,
            ca,
            peerCa: ca,
            otherCas: fileText,
            peerName,
            password,
            through: plain(through),
            retire: flag,
        },
        ["endpoints", "clusterId"],
    ),
    ({ retire = false, ...rest }) => ({ ...rest, retire }),
);

export type AdoptOptions = v.InferOutput<typeof adopt>;
/** Enough to find the cluster to adopt. */
export type Adoption = Pick<AdoptOptions, "endpoints" | "clusterId">;

/** The ids, in hex, that `clusterId` can stand for. etcd prints ids in hex and in decimal, and up to 16 digits can be either. */
export function clusterIdsOf({ clusterId }: Pick<Adoption, "clusterId">): string[] {
    return /^\d+$/.test(clusterId) ? [clusterId, BigInt(clusterId).toString(16)] : [clusterId];
}

export function checkAdoptedTls(given: AdoptOptions, tls: boolean): void {
    const { ca, endpoints } = given;
    const unused = (["otherCas", "peerName"] as const).find((name) => !tls && given[name] !== undefined);
    if (unused) throw new Error(`\`adopt.${unused}\` needs TLS, and \`tls\` is false. Remove it.`);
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
