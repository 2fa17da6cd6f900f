// The script that a CronJob or a timer runs after etcdctl. It needs only a POSIX shell, its usual tools and curl.
import { quote } from "../../base/quote";
import { digitsOf, namePrefixOf, type Origin } from "../names";
import { KEYS_FILE, keysFile, signedCurl } from "./signed-curl";
import type { S3Location } from "../../spec/parts/backup";

/** The script, to be run as `upload.sh FILE`, and the keys file that goes beside it. */
export function uploadFiles(
    s3: S3Location,
    origin: Origin,
    keep: number,
): Record<"upload.sh" | typeof KEYS_FILE, string> {
    const script = String.raw`set -eu
export LC_ALL=C
${signedCurl(s3)}
size=$(wc -c <"$1")
[ "$(head -c $((size - 32)) "$1" | digest)" = "$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \n')" ] ||
    fail "The snapshot does not match its hash."

# Before the upload, since some servers make a missing bucket at the first write. The whole folder, since the Cluster
# may have had another name. The prefix is checked to need no encoding in a path.
folder=${quote(s3.prefix)} page= ours=
place=s3://$bucket/$folder
while :; do
    s3 "list $place" GET "" "$page"'delimiter=%2F&list-type=2&prefix='"$(encode "$folder")"
    case $answer in *ListBucketResult*) ;; *) fail "Could not list $place: $server does not answer as S3 does. Correct backup.s3.endpoint." ;; esac
    ours=$(printf '%s\n' "$ours"; element Key | sed -nE ${quote(rankingOf(s3.prefix, origin))})
    [ "$(element IsTruncated)" = true ] || break
    token=$(element NextContinuationToken)
    [ -n "$token" ] || fail "Could not list $place: $server sent part of the list, and no token to ask for the rest."
    page="continuation-token=$(encode "$token")&"
done

name=${quote(namePrefixOf(origin))}$(date -u +%Y%m%dT%H%M%S)000Z-scheduled.db
s3 "upload $place$name" PUT "/$folder$name" "" "$1"
echo "Saved $place$name"

# The new one is not the newest by its name if a clock was ahead.
for old in $(printf '%s\n' "$ours" | sort -r | cut -d' ' -f3 | grep -vxF "$name" | tail -n +${keep}); do
    s3 "delete $place$old" DELETE "/$folder$old" ""
done
`;
    return { "upload.sh": script, [KEYS_FILE]: keysFile(s3) };
}

/**
 * For sed: turns the key of each scheduled snapshot that counts towards `keep` into `RANK TIME NAME`. A name with no
 * cluster id may come from a force-deleted machine, so it ranks below every name with this cluster's id.
 */
function rankingOf(folder: string, { token, clusterId }: Origin): string {
    const rule = (rank: number, middle: string): string =>
        `s#^${folder.replaceAll(".", "[.]")}([a-z0-9-]+-${digitsOf(token)}-${middle}([0-9]{8}T[0-9]{9}Z)(-[A-Za-z0-9_.]+)?-scheduled[.]db)$#${rank} \\2 \\1#p`;
    return `${rule(1, `[A-Za-z0-9_]+[.][A-Za-z0-9_]+-${clusterId}-`)}; ${rule(0, "")}`;
}
