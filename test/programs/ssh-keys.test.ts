import { execFileSync } from "node:child_process";
import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { utils } from "ssh2";
import { describe, expect, test } from "vitest";
import { parseHostKeys } from "../../drivers/ssh/connection/host-key";
import { readPrivateKey } from "../../drivers/ssh/connection/private-key";
import { makeKey } from "../../tools/vms/machines";
import { scratchFolder } from "../support/system/scratch";

async function publicPartOf(text: string, passphrase?: string) {
    const key = await readPrivateKey(text, passphrase);
    const parsed = utils.parseKey(key.privateKey, key.passphrase) as Exclude<ReturnType<typeof utils.parseKey>, Error>;
    return parsed.getPublicSSH().toString("base64");
}

const SAVED: ((text: string) => string)[] = [
    (text) => text,
    (text) => text.trim(),
    (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`,
    (text) => text.replaceAll("\n", "\\n"),
    (text) => `a comment\n${text.replace(/^/gm, "    ")}`,
];

describe("a private key", () => {
    const kinds = ["ed25519 RFC4716", "rsa RFC4716", "rsa PEM", "rsa PKCS8", "ecdsa PEM", "ecdsa PKCS8"];
    test.for(kinds.flatMap((kind) => ["", "pass wörd"].map((passphrase) => [kind, passphrase])))(
        "is read however it was saved: %s, with the passphrase %j",
        async ([kind, passphrase], context) => {
            const [type, format] = kind.split(" ");
            const flags = [
                "-t",
                type,
                "-m",
                format,
                "-N",
                passphrase,
                "-a",
                "1",
                ...(type === "rsa" ? ["-b", "2048"] : []),
            ];
            const { privateKey, publicKey } = makeKey(scratchFolder(context), "key", ...flags);
            for (const save of SAVED)
                expect(await publicPartOf(save(privateKey), passphrase || undefined)).toBe(publicKey.split(" ")[1]);
            if (!passphrase) return;
            await expect(readPrivateKey(privateKey, undefined)).rejects.toThrow("is encrypted. Pass its `passphrase`");
            await expect(readPrivateKey(privateKey, "wrong")).rejects.toThrow("`passphrase` does not open");
        },
    );

    test("may be Ed25519 in PKCS#8", async () => {
        const pem = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString();
        const point = Buffer.from(createPrivateKey(pem).export({ format: "jwk" }).x!, "base64url");
        expect(Buffer.from(await publicPartOf(pem), "base64").subarray(-32)).toEqual(point);
    });

    test("that is none is named", async (context) => {
        const { privateKey, publicKey, path } = makeKey(scratchFolder(context));
        await expect(readPrivateKey(publicKey, undefined)).rejects.toThrow("is a public key");
        await expect(readPrivateKey(path, undefined)).rejects.toThrow("not its path");
        await expect(readPrivateKey(privateKey.slice(0, 200), undefined)).rejects.toThrow("is damaged");
    });
});

test("a host key is taken from a .pub file, known_hosts or ssh-keygen, and a revoked one is not", (context) => {
    const { publicKey, path } = makeKey(scratchFolder(context));
    const listed = execFileSync("ssh-keygen", ["-l", "-f", path], { encoding: "utf8" });
    for (const text of [publicKey, `# host:22\r\n[host]:2222,10.0.0.1 ${publicKey}\r\n`, listed]) {
        expect(parseHostKeys(text).fingerprints).toEqual([listed.split(" ")[1]]);
    }
    expect(() => parseHostKeys(`@revoked host ${publicKey}`)).toThrow("holds no key");
});
