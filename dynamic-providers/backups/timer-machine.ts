// How the hooks for scheduled snapshots reach a member's machine.
import type { SshLogin } from "../../drivers/ssh/connection/login";
import { Session } from "../../drivers/ssh/connection/session";
import type { SshOptions } from "../../drivers/ssh/driver";
import { pathsOf, type Paths } from "../../drivers/ssh/paths";
import type { NodeSpec } from "../../spec/node-spec";
import type { Run } from "../host/run";

export interface TimerMachine {
    node: NodeSpec;
    login: SshLogin;
}

export function reach(
    { node, login }: TimerMachine,
    run: Run,
): { session: Session; paths: Paths; options: SshOptions } {
    const options = node.options as SshOptions;
    return { session: new Session(login, run.connections), paths: pathsOf(node.peerUrl, options.dataDir), options };
}
