// A key that leaks is seldom plain PEM: Kubernetes, cloud-init and shell scripts all carry files as base64.
import { expect } from "vitest";

/** A PEM key inside a Secret inside an annotation is three layers deep. */
const LAYERS = 3;
const ENCODINGS = [
    { encoding: "base64", run: /[\w+/-]{12,}/g, group: 4 },
    { encoding: "hex", run: /[\da-f]{16,}/gi, group: 2 },
] as const;

const KEYS = {
    "a key as PEM": ["PRIVATE KEY"],
    "an OpenSSH key": ["openssh-key-v1"],
    // How PKCS#8 begins for ECDSA, RSA and Ed25519, which is all that shows of a key without its PEM lines.
    "a key as DER": ["020100301306072a8648ce3d0201", "020100300d06092a864886f70d010101", "020100300506032b657004"].map(
        (hex) => Buffer.from(hex, "hex").toString("latin1"),
    ),
};

/** The text, followed by whatever it holds in base64 or hex. */
export function decoded(text: string, layers = LAYERS): string {
    if (layers === 0) return text;
    // Encoders wrap their lines, and JSON then escapes the line ends.
    const joined = text.replace(/\r?\n|\\+n/g, "");
    const inner = ENCODINGS.flatMap(({ encoding, run, group }) =>
        (joined.match(run) ?? []).flatMap((found) =>
            // The encoded part may begin anywhere in the run.
            Array.from({ length: group }, (_, skip) => Buffer.from(found.slice(skip), encoding).toString("latin1")),
        ),
    );
    return `${text}\0${decoded(inner.join("\0"), layers - 1)}`;
}

/** Names each kind of private key, and each of these other secrets, that the text gives away. */
export function secretsIn(text: string, ...others: string[]) {
    const all = decoded(text);
    const keys = Object.entries(KEYS).filter(([, marks]) => marks.some((mark) => all.includes(mark)));
    return [...keys.map(([kind]) => kind), ...others.filter((secret) => all.includes(secret))];
}

/** Neither the stack's stored state nor the CLI's output has a private key, or one of these other secrets. */
export function expectNoSecrets(stack: { state(): string; transcript: string }, ...others: string[]) {
    expect(secretsIn(`${stack.state()} ${stack.transcript}`, ...others)).toEqual([]);
}
