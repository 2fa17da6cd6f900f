// Shell functions that call S3. They sign requests themselves: before 7.87, curl's `--aws-sigv4` signs uploads wrongly.
import { createHash } from "node:crypto";
import { quote } from "../../base/quote";
import type { S3Location } from "../../spec/parts/backup";
import { LOCKED, PATH_STYLE_REFUSED } from "../s3-refusals";

/** Platforms copy the keys file by this name. */
export const KEYS_FILE = "curl.conf";

const HMAC_BLOCK_BYTES = 64;
const SSE = "x-amz-server-side-encryption";

/** Two lines: the key's id, and then the secret in hex, as the first HMAC needs it. */
export function keysFile({ accessKeyId = "", secretAccessKey = "" }: S3Location): string {
    const key = Buffer.from(`AWS4${secretAccessKey}`);
    const fitted = key.length > HMAC_BLOCK_BYTES ? createHash("sha256").update(key).digest() : key;
    return `${accessKeyId}\n${fitted.toString("hex")}\n`;
}

/**
 * Defines `s3 WHAT METHOD PATH QUERY [FILE]`, which leaves S3's answer in `$answer`, or ends the script unless that is a
 * 2xx, or a lock's refusal of a delete.
 * PATH follows the bucket. It and QUERY must be encoded, as by `encode TEXT`, and QUERY must be sorted.
 * Keys pass only through functions and built-in commands, so they are in no command line.
 */
export function signedCurl(location: S3Location): string {
    const { bucket, region = "us-east-1", endpoint, forcePathStyle = true, kmsKeyId } = location;
    const kms = kmsKeyId && { [SSE]: "aws:kms", [`${SSE}-aws-kms-key-id`]: kmsKeyId };
    const kmsHeaders = Object.entries(kms ?? {}).map(([name, value]) => quote(`${name}:${value}`));
    // Only an upload has an MD5. These headers sort after all the others.
    const addKms = kms
        ? String.raw`
    [ -z "$md5" ] || signed="$signed;${Object.keys(kms).join(";")}" headers=$(printf '%s\n' "$headers" ${kmsHeaders.join(" ")})`
        : "";
    const server = new URL(endpoint ?? `https://s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`);
    if (!forcePathStyle) server.hostname = `${bucket}.${server.hostname}`;
    return String.raw`server=${quote(server.origin)} host=${quote(server.host)} bucket=${quote(bucket)} region=${quote(region)}
root=${quote(forcePathStyle ? `/${bucket}` : "")}
{ read -r key_id; read -r secret; } <"$(dirname "$0")/${KEYS_FILE}"
key_day=

fail() { printf '%s\n' "$*" >&2; exit 1; }
digest() { sha256sum | cut -c1-64; }

# bytes HEX MASK
bytes() {
    rest=$1
    while [ -n "$rest" ]; do
        after=${"${rest#??}"}
        byte=$((0x${'${rest%"$after"}'} ^ $2)) rest=$after
        printf "\\$((byte / 64))$((byte / 8 % 8))$((byte % 8))"
    done
}

# hmac HEX_KEY TEXT
hmac() {
    block=$1
    while [ ${"${#block}"} -lt ${2 * HMAC_BLOCK_BYTES} ]; do block="$block"00; done
    inner=$({ bytes "$block" 0x36; printf %s "$2"; } | digest)
    { bytes "$block" 0x5c; bytes "$inner" 0; } | digest
}

encode() {
    for code in $(printf %s "$1" | od -An -v -tx1 | tr a-f A-F); do
        case $code in
        2[DE] | 3[0-9] | [46][1-9A-F] | [57][0-9A] | 5F | 7E) bytes "$code" 0 ;;
        *) printf %%%s "$code" ;;
        esac
    done
}

# The text of each element of this name in the answer.
element() {
    printf '%s\n' "$answer" | tr '<' '\n' | sed -n "s/^$1>//p" |
        sed "s/&lt;/</g; s/&gt;/>/g; s/&quot;/\"/g; s/&#34;/\"/g; s/&apos;/'/g; s/&#39;/'/g; s/&amp;/\\&/g"
}

s3() {
    what=$1 method=$2 path=$root$3 query=$4
    [ -n "$path" ] || path=/
    shift 4
    hash=${createHash("sha256").digest("hex")} md5=
    if [ $# != 0 ]; then
        # A bucket with Object Lock refuses an upload that has no Content-MD5.
        hash=$(digest <"$1") md5=$(bytes "$(md5sum <"$1" | cut -c1-32)" 0 | base64)
        set -- -T "$1"
    fi
    now=$(date -u +%Y%m%dT%H%M%SZ)
    day=${"${now%T*}"} signed=${"${md5:+'content-md5;'}"}'host;x-amz-content-sha256;x-amz-date'
    scope=$day/$region/s3/aws4_request
    if [ "$day" != "$key_day" ]; then
        key=$secret key_day=$day
        for part in "$day" "$region" s3 aws4_request; do key=$(hmac "$key" "$part"); done
    fi
    headers=$(printf '%s\n' ${'${md5:+"content-md5:$md5"}'} "host:$host" "x-amz-content-sha256:$hash" "x-amz-date:$now")${addKms}
    request=$(printf '%s\n%s\n%s\n%s\n\n%s\n%s' "$method" "$path" "$query" "$headers" "$signed" "$hash" | digest)
    signature=$(hmac "$key" "$(printf '%s\n' AWS4-HMAC-SHA256 "$now" "$scope" "$request")")
    answer=$(printf '%s\n' "$headers" "Authorization: AWS4-HMAC-SHA256 Credential=$key_id/$scope, SignedHeaders=$signed, Signature=$signature" |
        curl -q -gisS --connect-timeout 20 --max-time 3000 -H @- -w '\n%{http_code}' -X "$method" "$@" "$server$path${"${query:+?$query}"}") ||
        fail "Could not $what: the request to $server failed. Let the nodes reach it, or correct backup.s3."
    status=$(printf %s "$answer" | tail -n 1)
    case $status in 2??) return ;; esac

    said=$({ echo "HTTP $status"; element Code; element Message | sed 's/\.$//'; } | tr '\n' ' ' | sed 's/ $//')
    if [ "$method" = DELETE ] && printf %s "$said" | grep -qiE ${quote(LOCKED.source)}; then
        echo "Did not $what, since it is still locked."
        return
    fi
    if printf %s "$said" | grep -qE ${quote(PATH_STYLE_REFUSED.source)}; then
        fail "Could not $what: $said. Set backup.s3.forcePathStyle to false."
    fi
    actual=$({ element Region; printf '%s\n' "$answer" | grep -i '^x-amz-bucket-region:' | cut -d: -f2 | tr -d ' \r'; } | sed -n '/./{p;q;}')
    if [ -n "$actual" ] && [ "$actual" != "$region" ]; then
        fail "Could not $what: $said. The bucket is in the region $actual, and not in $region. Set backup.s3.region to \"$actual\"."
    fi
    case $status in 3??) fail "Could not $what: $said. The bucket is in another region, or at another endpoint. Correct backup.s3." ;; esac
    fail "Could not $what: $said. That answer came from $server."
}
`;
}
