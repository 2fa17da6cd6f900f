// The names that Go's crypto/tls has for cipher suites, and which of them a member can serve with.
import { shown } from "../../base/shown";

/** Go's HTTP/2 server refuses a list that has neither of these. */
const HTTP2_REQUIRED = ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"] as const;

/** The suites of TLS 1.2 with forward secrecy and authenticated encryption. HTTP/2 allows no others. */
export const STRONG_SUITES: readonly string[] = ["ECDSA", "RSA"].flatMap((key) =>
    ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256"].map(
        (cipher) => `TLS_ECDHE_${key}_WITH_${cipher}`,
    ),
);

const TLS_1_3 = ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"];
const WITH_ANY_KEY = [
    "AES_128_CBC_SHA",
    "AES_128_CBC_SHA256",
    "AES_128_GCM_SHA256",
    "AES_256_CBC_SHA",
    "AES_256_GCM_SHA384",
    "RC4_128_SHA",
];
const WITH_ECDHE = [...WITH_ANY_KEY, "CHACHA20_POLY1305", "CHACHA20_POLY1305_SHA256"];
const KNOWN = [
    ...TLS_1_3,
    ...WITH_ECDHE.map((cipher) => `TLS_ECDHE_ECDSA_WITH_${cipher}`),
    ...[...WITH_ECDHE, "3DES_EDE_CBC_SHA"].map((cipher) => `TLS_ECDHE_RSA_WITH_${cipher}`),
    ...[...WITH_ANY_KEY, "3DES_EDE_CBC_SHA"].map((cipher) => `TLS_RSA_WITH_${cipher}`),
];

export function cipherSuitesFault(names: string[]): string | undefined {
    const [best] = HTTP2_REQUIRED;
    if (names.length === 0) return undefined;
    const stranger = names.find((name) => !KNOWN.includes(name));
    if (stranger !== undefined)
        return `etcd knows no suite ${shown(stranger)}, and would not start. Use Go's names, such as "${best}".`;
    if (names.every((name) => TLS_1_3.includes(name)))
        return 'The list is for TLS 1.2, and these suites are of TLS 1.3. Remove it, and set "tls-min-version" to "TLS1.3".';
    if (!HTTP2_REQUIRED.some((name) => names.includes(name)))
        return `It lacks a suite that HTTP/2 requires, so etcd would not start. Add "${best}".`;
    return undefined;
}

export function faultWithKeys(names: string[], keys: "ECDSA" | "RSA"): string | undefined {
    const usable = new RegExp(`^TLS_ECDHE_${keys}_WITH_(AES_\\d+_GCM|CHACHA20)`);
    if (names.length === 0 || names.some((name) => usable.test(name))) return undefined;
    return `Members have ${keys} keys, and none of these suites serves gRPC with one, so TLS 1.2 clients would fail. Add "TLS_ECDHE_${keys}_WITH_AES_128_GCM_SHA256".`;
}
