// The access kit: what another stack needs to declare users and roles. It is a stored format, and a secret.
import * as v from "valibot";
import { parseJson } from "../base/json";
import { isRecord } from "./checks";

const MARK = "pulumi-etcd-cluster";
const FORMAT = 1;

/** The three PEM texts are empty without TLS. */
const ACCESS_KIT = v.object({
    /** Stays the same through a restore, unlike the cluster's id. It is a digest of the cluster's token. */
    cluster: v.string(),
    endpoints: v.pipe(v.array(v.pipe(v.string(), v.url())), v.minLength(1)),
    caCert: v.string(),
    clientCert: v.string(),
    clientKey: v.string(),
    /** Of the user `client`, where that logs in by password. */
    clientPassword: v.optional(v.string()),
});

export type AccessKit = v.InferOutput<typeof ACCESS_KIT>;

export const formatAccessKit = (kit: AccessKit): string =>
    JSON.stringify({ [MARK]: "access kit", format: FORMAT, ...kit });

/** An error quotes none of the text. */
export function parseAccessKit(given: unknown): AccessKit {
    const file = typeof given === "string" ? parseJson(given.trim()) : given;
    const cure = "Pass a Cluster, or the `accessKit` output of one in another stack.";
    if (given === undefined)
        throw new Error(`\`cluster\` is undefined, as it is if the other stack does not export that output. ${cure}`);
    if (!isRecord(file) || file[MARK] !== "access kit")
        throw new Error(
            `\`cluster\` is not an access kit. ${cure} This stack must be able to decrypt that one's secrets.`,
        );
    if (Number(file.format) > FORMAT)
        throw new Error("`cluster` is an access kit from a newer pulumi-etcd-cluster. Install that release.");
    const { success, output } = v.safeParse(ACCESS_KIT, file);
    if (!success) throw new Error(`\`cluster\` is an access kit that is damaged. ${cure}`);
    return output;
}
