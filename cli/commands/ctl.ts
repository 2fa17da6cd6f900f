import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { endAtExit } from "../../base/children";
import { signerOf, trustBundle, type Pki } from "../../etcd/pki/pki";
import { etcdProgram, thisMachine } from "../../etcd/releases/programs";
import { WorkFolder } from "../../reconciler/act/work-folder";
import { stateOf } from "../../reconciler/report/states";
import { Exit, EXIT } from "../exit";
import { memberCalled, type Look, type Session } from "../session";

/** etcdctl refuses a variable beside the flag of the same name, and these would lead it to another cluster. */
const OVERRULED = /^ETCDCTL_(ENDPOINTS|CACERT|CERT|KEY|USER|PASSWORD|DISCOVERY_SRV.*)$/;

/** Returns etcdctl's own exit code. */
export function ctl(session: Session, args: string[], flags: { member?: string; json?: boolean }): Promise<number> {
    const { pki } = session.kit.spec.identity;
    return session.looking(async (look) => {
        const ids = answering(look, flags.member === undefined ? undefined : memberCalled(flags.member, look.nodes).id);
        if (!look.observed.quorum)
            session.terminal.say("There is no quorum, so most calls will time out. `get --consistency=s` still reads.");
        const links = ids.map((id) => look.fleet.link(id));
        const addresses = await Promise.all(links.map((link) => link.reach("client")));
        const endpoints = addresses.map((address) => `${pki ? "https" : "http"}://${address}`);
        const { version = session.kit.spec.version } =
            look.observed.nodes.find(({ id, adopted }) => ids.includes(id) && !adopted) ?? {};
        const program = await etcdProgram(version, thisMachine(), (await links[0]?.driver())?.mirror, "etcdctl");

        const folder = new WorkFolder();
        try {
            const login = pki ? await loginFlags(pki, await folder.renew()) : [];
            // Not as a flag, since any user of this machine can read a command line.
            const account = (await links[0]?.admin())?.account;
            const user = account && { ETCDCTL_USER: account.name, ETCDCTL_PASSWORD: account.password };
            const output = flags.json ? ["--write-out=json"] : [];
            const env = Object.entries(process.env).filter(([name]) => !OVERRULED.test(name));
            const child = spawn(program, [`--endpoints=${endpoints.join(",")}`, ...login, ...output, ...args], {
                stdio: "inherit",
                env: {
                    ...Object.fromEntries(env),
                    NO_PROXY: "*",
                    ...user,
                    ...(flags.json && { ETCDCTL_WRITE_OUT: undefined }),
                },
            });
            endAtExit(child);
            const [code] = (await once(child, "exit")) as [number | null];
            return code ?? EXIT.interrupted;
        } finally {
            await folder.remove();
        }
    });
}

/** The voters that serve, the leader first. With no quorum, or for the `only` one, the members that answer. */
function answering({ voters, observed }: Look, only: string | undefined): string[] {
    const asked = observed.nodes.filter(({ id }) => only === undefined || id === only);
    const ids = voters.size > 0 && !only ? [...voters.keys()] : asked.flatMap(({ id, version }) => (version ? id : []));
    if (ids.length > 0) return ids;
    const states = asked.map((node) => `  ${node.name}: ${stateOf(node)}`);
    throw new Exit(EXIT.noQuorum, [only ? "That member does not answer." : "No member answers.", ...states].join("\n"));
}

async function loginFlags(pki: Pki, folder: string): Promise<string[]> {
    const files = Object.entries({ cacert: trustBundle(pki), ...signerOf(pki).admin });
    for (const [flag, text] of files) await writeFile(join(folder, flag), text, { mode: 0o600 });
    return files.map(([flag]) => `--${flag}=${join(folder, flag)}`);
}
