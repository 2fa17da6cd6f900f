// The schemas of `login` and `rotatePasswords`.
import type * as v from "valibot";
import { fields, oneOf } from "../checks";
import { reissue } from "./certificates";

export const login = oneOf("certificate", "password");
export const rotatePasswords = fields({ root: reissue, client: reissue });

export type Rotations = v.InferOutput<typeof rotatePasswords>;

interface Given {
    tls?: boolean;
    login?: string;
    auth?: unknown;
    certificates?: { revoke?: unknown; reissueClientCert?: unknown };
    rotatePasswords?: unknown;
    adopt?: { password?: unknown };
}

/** Refuses arguments that need another way to log in than the Cluster has. */
export function checkLogin({
    tls = true,
    login: kind,
    auth,
    certificates,
    rotatePasswords: rotations,
    adopt,
}: Given): void {
    if (!tls && certificates) throw new Error("`certificates` needs TLS, and `tls` is false. Remove one of the two.");
    if (kind === "password") {
        if (auth === undefined)
            throw new Error(
                'With `login: "password"` members ask for no certificate, so only auth keeps anyone out. ' +
                    "Set `auth: true`, or write `auth: false` to let in whoever can reach the cluster.",
            );
        const unused = (["revoke", "reissueClientCert"] as const).find((name) => certificates?.[name] !== undefined);
        if (unused)
            throw new Error(
                `\`certificates.${unused}\` does nothing with \`login: "password"\`, since clients have no certificates. Use \`rotatePasswords\`.`,
            );
        return;
    }
    if (rotations)
        throw new Error('`rotatePasswords` needs `login: "password"`. Set that, or remove `rotatePasswords`.');
    const needy = auth ? "auth" : adopt?.password !== undefined && "adopt.password";
    if (!tls && needy)
        throw new Error(
            `\`${needy}\` needs TLS, since the package logs in by certificate, and \`tls\` is false. ` +
                'Remove one of the two, or set `login: "password"` to send passwords unencrypted.',
        );
}
