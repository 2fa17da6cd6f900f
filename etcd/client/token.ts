// Keeps one connection logged in by password. etcd3 would log in over a channel of its own, and retry without end.
import { Metadata } from "@grpc/grpc-js";
import { messageOf } from "../../base/errors";
import type { Account } from "./login";

/** etcd gives these answers before a call has any effect, so the call can be sent again. */
const NEEDS_LOGIN = /user name is empty|invalid auth token|revision of auth store is old|permission denied/;
/** Each change to a user or a role outdates every JWT, and a run makes such changes side by side. */
const MOST_LOGINS = 20;

export type Authenticate = (account: Account) => Promise<{ token: string }>;

interface Session {
    account: Account;
    token: string;
}

export class Token {
    private session: Session | undefined;
    private renewal: Promise<void> | undefined;

    constructor(
        private readonly accounts: Account[],
        private readonly authenticate: Authenticate,
    ) {}

    /** Undefined until etcd has asked for a password. */
    get account(): Account | undefined {
        return this.session?.account;
    }

    /** Empty until etcd has asked for a login. */
    get metadata(): Metadata {
        const metadata = new Metadata();
        if (this.session) metadata.set("token", this.session.token);
        return metadata;
    }

    /** Makes the call, and again after a new login for as long as that may help. `call` must read `metadata` anew. */
    async around<Result>(call: () => Promise<Result>): Promise<Result> {
        let accounts = this.accounts;
        for (let logins = 0; ; logins++) {
            const used = this.session;
            try {
                return await call();
            } catch (error) {
                const [refusal] = NEEDS_LOGIN.exec(messageOf(error)) ?? [];
                if (refusal === "permission denied")
                    accounts = accounts.filter(({ name }) => name !== used?.account.name);
                if (!refusal || accounts.length === 0 || logins === MOST_LOGINS) throw error;
            }
            if (this.session === used)
                await (this.renewal ??= this.logIn(accounts).finally(() => (this.renewal = undefined)));
        }
    }

    /** Each wrong password costs the member a hash, so the one that worked last goes first. */
    private async logIn(accounts: Account[]): Promise<void> {
        const last = this.session?.account;
        let refusal: unknown;
        for (const account of accounts.toSorted((a, b) => Number(b === last) - Number(a === last))) {
            try {
                this.session = { account, token: (await this.authenticate(account)).token };
                return;
            } catch (error) {
                if (messageOf(error).includes("authentication is not enabled")) return void (this.session = undefined);
                if (!/authentication failed|no password user/.test(messageOf(error))) throw error;
                refusal ??= error;
            }
        }
        throw refusal;
    }
}
