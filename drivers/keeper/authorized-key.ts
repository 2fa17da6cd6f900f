// A keeper logs in to the members' machines with a key of its own. The user's key may open far more, and stays with them.
import { hostOf } from "../../base/addresses";
import { quote } from "../../base/quote";
import type { NodeSpec } from "../../spec/node-spec";
import type { Pool } from "../pool";
import type { SshLogin } from "../ssh/connection/login";
import { Session } from "../ssh/connection/session";
import { valuesOf } from "../ssh/scripts";

export interface Machine {
    node: NodeSpec;
    login: SshLogin;
}

/** Its comment is the keeper's `name`. */
export type KeeperKey = Record<"name" | "publicKey" | "privateKey", string>;

const FILE = '"$HOME/.ssh/authorized_keys"';
/** Two keepers may be installed at once. */
const LOCK = 'exec 9<"$HOME/.ssh"; flock -w 45 9';

/** It reaches etcd through a forwarded port, and needs no terminal, agent or X11. */
const lineOf = ({ publicKey }: KeeperKey): string => quote(`restrict,port-forwarding ${publicKey}`);

const asUser = ({ login }: Machine, pool: Pool): Session => new Session({ ...login, sudo: false }, pool);

/** Returns the login with which another member's machine reaches this one. */
export async function authorize(machine: Machine, key: KeeperKey, pool: Pool): Promise<SshLogin> {
    const output = await asUser(machine, pool).run(`mkdir -p "$HOME/.ssh"; ${LOCK}
        if ! grep -qsxF ${lineOf(key)} ${FILE}; then
            [ -z "$(tail -c 1 ${FILE} 2>/dev/null)" ] || echo >>${FILE}
            printf '%s\\n' ${lineOf(key)} >>${FILE}
            command -v restorecon >/dev/null && restorecon -R "$HOME/.ssh" || true
        fi
        echo "port=\${SSH_CONNECTION##* }"`);
    const { user, sudo, hostKey, port } = machine.login;
    // The user's own route may lead through another port than the one that sshd listens on.
    const listensOn = Number(valuesOf(output, "port")[0]) || port;
    return { address: hostOf(machine.node.peerUrl), port: listensOn, user, sudo, hostKey, privateKey: key.privateKey };
}

export async function isAuthorized(machine: Machine, key: KeeperKey, pool: Pool): Promise<boolean> {
    const output = await asUser(machine, pool).run(`if grep -qsxF ${lineOf(key)} ${FILE}; then echo is=there; fi`);
    return valuesOf(output, "is").length > 0;
}

/** The file is replaced whole, since a write that was cut short could lock the user out. */
export async function deauthorize(machine: Machine, key: KeeperKey, pool: Pool): Promise<void> {
    await asUser(machine, pool).run(`grep -qsxF ${lineOf(key)} ${FILE} || exit 0
        ${LOCK}; file=$(readlink -f ${FILE}); cp -a "$file" "$file.new"
        grep -vxF ${lineOf(key)} "$file" >"$file.new" || [ $? = 1 ]
        sync "$file.new"; mv "$file.new" "$file"`);
}
