// The schema of `certificates`.
import { isIP } from "node:net";
import * as v from "valibot";
import { withoutBrackets } from "../../base/addresses";
import { LIMITS } from "../../base/limits";
import { shown } from "../../base/shown";
import { FIRST_AUTHORITY } from "../../etcd/pki/pki";
import {
    atMost,
    fields,
    isRecord,
    listOf,
    namedList,
    orNull,
    plain,
    readBy,
    secretText,
    spelt,
    text,
    without,
} from "../checks";
import { parseAge } from "./timeouts";

/** Below this, certificates would be due for renewal again before a run has ended. */
const SHORTEST_LIFETIME_MS = 20_000;
const SERVER_NAMES = { count: LIMITS.serverNames, characters: LIMITS.serverNameCharacters };
const DNS_NAME = /^(\*\.)?([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

const fileText = atMost(
    LIMITS.documentCharacters,
    v.string('is not text. Read a PEM file with "utf8", or a binary DER file with "base64".'),
);
export const OWN_CA = { cert: fileText, key: fileText, passphrase: secretText };
export const reissue = plain(text(/^\P{Cc}{1,100}$/u, 'a short name for the occasion, such as "leak-1"'));

const name = text(/^\w[\w.-]{0,62}$/, "a name of letters, digits, dots and dashes");
const authority = v.lazy((given) => {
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

const shape = fields({
    authorities: plain(authorities),
    lifetime: orNull(lifetime),
    serverNames: orNull(serverNames),
    reissueClientCert: reissue,
});
export const certificates = v.lazy((given) =>
    isRecord(given ?? {}) ? shape : v.never("is not an object. Pass one, with `authorities`."),
);
