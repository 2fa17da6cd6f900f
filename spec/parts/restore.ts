import { digestOf } from "../../base/json";
import { fields, flag, readBy, refusing, spelt, text, without } from "../checks";
import { recoveryKey, restoreKey } from "../requests";
import { MOMENT_CURE, momentOf, type Moment } from "./moment";
import { toPath } from "./paths";

export const isInS3 = (from: string): boolean => from.startsWith("s3://");
export const requestKeyOf = (from: string | undefined, id: string | undefined, at?: Moment): string =>
    restoreKey(digestOf({ from, id, at }));

const source = text(/^(s3:\/\/[\w.-]+\/.+|(?!\w+:\/\/)\P{Cc}+)$/u, "a file's path, or s3://bucket/key");
const keyFile = without(
    "AGE-SECRET-KEY",
    "holds a private key, which would then be in the stack's state. Pass the path of the key's file.",
    text(/^\P{Cc}+$/u, "the path of the file that `age-keygen` has written"),
);
const request = fields({
    from: source,
    at: readBy(momentOf, MOMENT_CURE),
    identity: spelt(keyFile, (given) => toPath("restore.identity", given)),
    id: text(/^\P{Cc}+$/u, "some text"),
    fromAnotherCluster: flag,
});
export const restore = spelt(
    refusing(
        request,
        ({ from, at }) => (from ?? at) === undefined && "`restore.from` is missing. Pass it, or `restore.at`.",
    ),
    ({ from, ...rest }) => ({
        ...rest,
        /** Made from the path as it is written, so that a checkout in another folder does not make it a new request. */
        key: requestKeyOf(from, rest.id, rest.at),
        ...(from !== undefined && { from: isInS3(from) ? from : toPath("restore.from", from) }),
    }),
);

export const recover = spelt(text(/^\P{Cc}+$/u, 'a name for this recovery, such as "lost-quorum-1"'), recoveryKey);
