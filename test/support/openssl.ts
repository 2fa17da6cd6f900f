import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const KEYS = { rsa: ["rsa:2048"], ec: ["ec", "-pkeyopt", "ec_paramgen_curve:P-384"], ed25519: ["ed25519"] };

/** Runs openssl in this folder, and returns what it prints. No word of the command holds a space. */
export const openssl = (folder: string, command: string) =>
    execFileSync("openssl", command.split(" "), { cwd: folder, stdio: "pipe" });

/** A root as `openssl x509 -req -signkey` makes it before OpenSSL 3.2: version 1, with no extension to say that it is a CA. */
export function versionOneRoot(folder: string, name: string) {
    const { key } = openSslCa(folder, name);
    // Newer releases need to be asked for version 1, and only `req` can be.
    const canAsk = spawnSync("openssl", ["req", "-help"], { encoding: "utf8" }).output.join().includes("-x509v1");
    const request = `req -config /dev/null -new -key ${name}.key -subj /CN=${name}`;
    if (canAsk) openssl(folder, `${request} -x509v1 -days 30 -out ${name}.crt`);
    else {
        openssl(folder, `${request} -out ${name}.csr`);
        openssl(folder, `x509 -req -in ${name}.csr -signkey ${name}.key -days 30 -out ${name}.crt`);
    }
    return { cert: readFileSync(join(folder, `${name}.crt`), "utf8"), key };
}

/** A CA as a user would make one. `issuer` is the name of an earlier one in the same folder. */
export function openSslCa(
    folder: string,
    name: string,
    {
        kind = "ec" as keyof typeof KEYS,
        issuer = "",
        days = 30,
        extensions = [] as string[],
        isCa = true,
        flags = [] as string[],
    } = {},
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
            ...flags,
            ...all.flatMap((extension) => ["-addext", extension]),
        ],
        { stdio: "pipe" },
    );
    return { cert: readFileSync(file(name, "crt"), "utf8"), key: readFileSync(file(name, "key"), "utf8") };
}
