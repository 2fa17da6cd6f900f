// What the package logs in to etcd with. etcd takes a token over a certificate, so a password is tried only after a refusal.
import { CLIENT_NAME, ROOT, type Pki } from "../pki/pki";

/** The user whose password the package owns. An adopted cluster's clients may know the password of `root`, so that stays as it is. */
export const PACKAGE_USER = "pulumi-etcd-cluster";

/** Both users have the role `root`. */
export interface Passwords {
    /** Of `PACKAGE_USER`. */
    own: string;
    /** What the next rotation sets. A state or a kit that has missed that rotation still logs in with it. */
    next: string;
    /** What etcd may still have, if a rotation was cut short. The newest first. */
    earlier: string[];
    /** Of the user `client`. */
    client: string;
}

export interface Login {
    /** Undefined without TLS. */
    pki?: Pki;
    /** Set if clients log in by password, and members ask for no certificate. */
    passwords?: Partial<Passwords>;
    /** `password` is that of an adopted cluster's `root`. */
    adopted?: { password?: string };
}

export interface Account {
    name: string;
    password: string;
}

/** In the order in which to try them. `client` lets a run in if someone has changed or deleted the package's user. */
export function accountsOf({ passwords: { own, next, earlier = [], client } = {}, adopted }: Login): Account[] {
    const all = [
        ...[own, ...earlier, next].map((password) => ({ name: PACKAGE_USER, password })),
        { name: CLIENT_NAME, password: client },
        { name: ROOT, password: adopted?.password },
    ];
    return all.filter((account): account is Account => Boolean(account.password));
}
