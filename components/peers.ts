import { hasCode } from "../base/errors";

/** Node's own error would name one of our files, and a module deep inside the peer. */
export function requirePeer(subpath: string, peer: string): void {
    try {
        require.resolve(peer);
    } catch (error) {
        if (!hasCode(error, "MODULE_NOT_FOUND")) return;
        throw new Error(`pulumi-etcd-cluster/${subpath} needs ${peer}. Run \`npm install ${peer}\`.`);
    }
}
