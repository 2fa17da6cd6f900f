import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const KEYS = { rsa: ["rsa:2048"], ec: ["ec", "-pkeyopt", "ec_paramgen_curve:P-384"], ed25519: ["ed25519"] };

/** A CA as a user would make one. `issuer` is the name of an earlier one in the same folder. */
export function openSslCa(
    folder: string,
    name: string,
    { kind = "ec" as keyof typeof KEYS, issuer = "", days = 30, extensions = [] as string[], isCa = true } = {},
) {
    const file = (owner: string, ending: string) => join(folder, `${owner}.${ending}`);
    const all = [`basicConstraints=critical,CA:${isCa}`, "subjectKeyIdentifier=hash", ...extensions];
    execFileSync(
        "openssl",
        [
            ...["req", "-config", "/dev/null", "-x509", "-nodes", "-newkey", ...KEYS[kind], "-days", String(days)],
            ...[
                "-utf8",
                "-subj",
                `/O=Exämple, Inc./CN=${name}`,
                "-keyout",
                file(name, "key"),
                "-out",
                file(name, "crt"),
            ],
            ...(issuer ? ["-CA", file(issuer, "crt"), "-CAkey", file(issuer, "key")] : []),
            ...all.flatMap((extension) => ["-addext", extension]),
        ],
        { stdio: "pipe" },
    );
    return { cert: readFileSync(file(name, "crt"), "utf8"), key: readFileSync(file(name, "key"), "utf8") };
}
