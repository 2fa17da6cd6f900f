// The schema of `certificates`.
import { isIP } from "node:net";
import * as v from "valibot";
import { withoutBrackets } from "../../base/addresses";
import { LIMITS } from "../../base/limits";
import { shown } from "../../base/shown";
import { FIRST_AUTHORITY, KEY_TYPES } from "../../etcd/pki/pki";
import {
    atMost,
    fields,
    isRecord,
    listOf,
    namedList,
    oneOf,
    refusing,
    orNull,
    plain,
    readBy,
    secretText,
    spelt,
    text,
    without,
    gaplessList,
} from "../checks";
import { serverUrl } from "./paths";
import { parseAge } from "./durations";

/** Below this, certificates would be due for renewal again before a run has ended. */
const SHORTEST_LIFETIME_MS = 20_000;
const SERVER_NAMES = { count: LIMITS.serverNames, characters: LIMITS.serverNameCharacters };
const DNS_NAME = /^(\*\.)?([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

export const fileText = atMost(
    LIMITS.documentCharacters,
    v.string('is not text. Read a PEM file with "utf8", or a binary DER file with "base64".'),
);
export const OWN_CA = { cert: fileText, key: fileText, passphrase: secretText };
export const reissue = plain(text(/^\P{Cc}{1,100}$/u, 'a short name for the occasion, such as "leak-1"'));

const name = text(/^\w[\w.-]{0,62}$/, "a name of letters, digits, dots and dashes");
const vault = fields(
    {
        address: serverUrl,
        mount: spelt(text(/^\/?[\w-][\w.-]*(\/[\w-][\w.-]*)*\/?$/, 'the path of a PKI engine, such as "pki"'), (path) =>
            path.replace(/^\/|\/$/g, ""),
        ),
        role: text(/^\w[\w.-]*$/, "the name of a role of that engine"),
        namespace: text(/^[\w./-]+$/, "the path of a Vault namespace"),
        token: v.pipe(secretText, v.trim(), v.regex(/^[!-~]+$/, "is not a token. Pass the token alone, on one line.")),
        caCert: fileText,
    },
    ["address", "role"],
);
const command = refusing(
    gaplessList(text(/^[^\0]*$/, "text", LIMITS.documentCharacters)),
    ([program]) => !program && "has no program. Pass it first, and then its arguments.",
);
const SIGNERS = { vault, command };

const authority = v.lazy((given) => {
    const signer = isRecord(given) && (["vault", "command"] as const).find((kind) => given[kind] !== undefined);
    if (signer) return fields({ name: plain(name), cert: fileText, [signer]: SIGNERS[signer] }, ["name"]);
    if (Array.isArray(given)) return v.never("is a list. Pass a name, or `{ name, cert, key }`.");
    if (typeof given !== "string") return fields({ name: plain(name), ...OWN_CA }, ["name", "cert", "key"]);
    return spelt(without("-----", "is PEM. Pass `{ name, cert, key }`.", name), (name) => ({ name }));
});
// The usual message for a wrong type would quote a key, here and for `certificates` itself.
const authorities = v.lazy((given) =>
    Array.isArray(given ?? [])
        ? namedList<{ name: string }>(authority, `at least one, such as "${FIRST_AUTHORITY}"`)
        : v.never("is not a list. Put it in one."),
);

const serverName = spelt(v.unknown(), (given) => {
    const name = typeof given === "string" ? withoutBrackets(given.trim()).toLowerCase().replace(/\.$/, "") : "";
    if (isIP(name) ? !name.includes("%") : DNS_NAME.test(name) && name.length <= 253) return name;
    throw new Error(
        `\`certificates.serverNames\` has ${shown(given)}. Pass a DNS name in ASCII or an IP address, with no scheme or port.`,
    );
});
const serverNames = spelt(listOf(orNull(serverName)), (names) => {
    const all = [...new Set(names.flatMap((name) => name ?? []))].sort();
    if (all.length <= SERVER_NAMES.count && all.join("").length <= SERVER_NAMES.characters) return all;
    throw new Error(
        `\`certificates.serverNames\` has ${all.length} names of ${all.join("").length} characters in all, and clients refuse so large a ` +
            `certificate. Pass at most ${SERVER_NAMES.count} names of ${SERVER_NAMES.characters} characters in all, or a wildcard such as "*.example.com".`,
    );
});
const lifetime = readBy(
    (given) => parseAge(given, SHORTEST_LIFETIME_MS),
    `a duration from "20s" to "${LIMITS.ageDays}d" with its unit, such as "365d"`,
);

/** As Node spells one: in lower case, in whole bytes, with no zero byte in front. */
const serialNumber = spelt(
    text(
        /^\s*(serial( number)?\s*[=:]\s*)?(0x)?([\da-f]{1,40}|00[\da-f]{40}|[\da-f]{2}([:-][\da-f]{2}){1,20})\s*$/i,
        "a serial number in hex, as `openssl x509 -noout -serial` prints it",
    ),
    (given) => {
        const digits = BigInt(`0x${given.replace(/serial( number)?|0x|[\s:=-]/gi, "")}`).toString(16);
        return digits.length % 2 === 0 ? digits : `0${digits}`;
    },
);

const shape = fields({
    keyType: plain(oneOf(...KEY_TYPES)),
    revoke: orNull(spelt(listOf(serialNumber), (all) => [...new Set(all.filter(Boolean))].sort())),
    authorities: plain(authorities),
    lifetime: orNull(lifetime),
    serverNames: orNull(serverNames),
    reissueClientCert: reissue,
});
export const certificates = v.lazy((given) =>
    isRecord(given ?? {}) ? shape : v.never("is not an object. Pass one, with `authorities`."),
);
