// What a CronJob or a timer runs after etcdctl, with no Pulumi and no Node.js: a POSIX shell and curl 7.75 or later.
import { createHash } from "node:crypto";
import { quote } from "../drivers/ssh/quote";
import type { S3Location } from "./store";

/** `upload.sh FILE`, and beside it the keys, which so stay out of every command line. */
export function uploadFiles(s3: S3Location, prefix: string, keep: number): Record<"upload.sh" | "curl.conf", string> {
    const { bucket, region = "us-east-1", endpoint, accessKeyId = "", secretAccessKey = "" } = s3;
    const server =
        endpoint?.replace(/\/+$/, "") ?? `https://s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
    const names = s3.prefix + prefix;
    const script = `set -eu
url=${quote(`${server}/${bucket}`)}
s3() {
    hash=$1; shift
    curl -q -fsS --connect-timeout 20 --max-time 3000 -K "$(dirname "$0")/curl.conf" \\
        --aws-sigv4 ${quote(`aws:amz:${region}:s3`)} -H "x-amz-content-sha256: $hash" "$@"
}
nothing=${createHash("sha256").digest("hex")}

size=$(wc -c <"$1")
if [ "$(head -c $((size - 32)) "$1" | sha256sum | cut -c1-64)" != "$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \\n')" ]; then
    echo "The snapshot does not match its hash." >&2
    exit 1
fi
listing=$(s3 $nothing "$url?list-type=2&prefix="${quote(encodeURIComponent(names))})
name=${quote(names)}$(date -u +%Y%m%dT%H%M%S)000Z-scheduled.db
s3 "$(sha256sum <"$1" | cut -c1-64)" -T "$1" "$url/$name"
echo "Saved $name"

echo "$listing" | grep -o '<Key>[^<]*Z-scheduled\\.db<' | sed 's/^<Key>//; s/<$//' | sort -r | tail -n +${keep} |
    while read -r old; do [ "$old" = "$name" ] || s3 $nothing -X DELETE "$url/$old"; done
`;
    return { "upload.sh": script, "curl.conf": `user = ${JSON.stringify(`${accessKeyId}:${secretAccessKey}`)}\n` };
}
