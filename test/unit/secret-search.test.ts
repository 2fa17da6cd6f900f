import { generateKeyPairSync, randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { secretsIn } from "../support/checks/secrets";

const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
const pem = privateKey.export({ type: "pkcs8", format: "pem" }) as string;
const base64 = (text: string) => Buffer.from(text).toString("base64");

test.for<[string, (secret: string) => string]>([
    ["as it is", (secret) => secret],
    ["in base64, as in a Kubernetes Secret", (secret) => JSON.stringify({ data: { key: base64(secret) } })],
    ["in base64, at any offset", (secret) => `path/${base64(`x${secret}`)}`],
    ["in wrapped base64, inside JSON", (secret) => JSON.stringify(base64(secret).replace(/.{8}/g, "$&\n"))],
    ["in base64 twice", (secret) => base64(JSON.stringify({ key: base64(secret) }))],
    ["in hex", (secret) => Buffer.from(secret).toString("hex")],
])("the tests' search for secrets finds one %s", ([, encode]) => {
    expect(secretsIn(encode(pem))).toContain("a key as PEM");
    expect(secretsIn(encode("marker-password"), "marker-password")).toEqual(["marker-password"]);
});

test("it finds a key without its PEM lines", () => {
    const others = [generateKeyPairSync("rsa", { modulusLength: 1024 }), generateKeyPairSync("ed25519")];
    for (const key of [privateKey, ...others.map((pair) => pair.privateKey)])
        expect(secretsIn(key.export({ type: "pkcs8", format: "der" }).toString("base64"))).toEqual(["a key as DER"]);
});

test("it passes a public key and a ciphertext", () => {
    const text = `${publicKey.export({ type: "spki", format: "pem" }) as string} ${randomBytes(10_000).toString("base64")}`;
    expect(secretsIn(text, "marker-password")).toEqual([]);
});
