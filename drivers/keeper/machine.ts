// A keeper on a member's machine: a user, a unit, Node.js, the bundle and the kit.
import { hash } from "node:crypto";
import type { Backup } from "../../spec/parts/backup";
import { KEEPER_MARK } from "../local/processes";
import type { Session } from "../ssh/connection/session";
import { provideProgram } from "../ssh/installed/upload";
import { faultOfUnit, printUnitScript, putUnitScript, stopUnitScript, type Unit } from "../ssh/installed/units";
import { exclusively, valuesOf, writeFile } from "../ssh/scripts";
import { quoted, sandboxOf } from "../ssh/unit";
import { addUserScript, removeUserScript } from "../ssh/installed/user";
import { bundle, bundleFile, digestOfBundle, NODE_VERSION, nodeFlagsOf, nodeProgram, SYSTEM_CAS } from "./program";

export interface Content {
    kit: string;
    /** Set if it takes backups. */
    backup: Backup | undefined;
}

type Files = Record<"programs" | "settings" | "home" | "node" | "program" | "kit", string>;

/** `name` is that of its user, its unit and its folders. It holds only letters, digits and dashes. */
function filesOf(name: string): Files {
    const [programs, settings] = [`/opt/${name}`, `/etc/${name}`];
    return {
        programs,
        settings,
        home: `/var/lib/${name}`,
        kit: `${settings}/kit.json`,
        node: `${programs}/node-${NODE_VERSION}`,
        program: `${programs}/keeper-${digestOfBundle("ssh").slice(0, 12)}.cjs`,
    };
}

function unitOf(name: string, { node, program, kit, home }: Files, backup: Backup | undefined): Unit {
    // The leading dash makes systemd ignore a missing folder. The keeper then still starts, and only its backups fail.
    const store = backup?.directory === undefined ? "" : `ReadWritePaths=${quoted(`-${backup.directory}`)}\n`;
    const text = `[Unit]
Description=The keeper of an etcd cluster, managed by pulumi-etcd-cluster
After=network.target
StartLimitIntervalSec=0

[Service]
User=${name}
Group=${name}
ExecStart=${[node, ...nodeFlagsOf(backup !== undefined), program, KEEPER_MARK, kit].join(" ")}
Environment=PULUMI_ETCD_CACHE=${home}${backup ? ` ${SYSTEM_CAS.name}=${SYSTEM_CAS.value}` : ""}
Restart=always
RestartSec=1
UMask=0077
${store}${sandboxOf(home, { compilesCode: true })}
[Install]
WantedBy=multi-user.target
`;
    return { name: `${name}.service`, text, wantedBy: "multi-user.target" };
}

export async function installOnMachine(
    session: Session,
    name: string,
    { kit, backup }: Content,
    mirror?: string,
): Promise<void> {
    const files = filesOf(name);
    const { programs, settings, home, node, program, kit: kitFile } = files;
    const change = (script: string): Promise<string> => session.run(exclusively({ name }, script));
    await change(`${addUserScript(name)}
        install -d -m 755 ${programs}; install -d -m 750 -g ${name} ${settings}; install -d -m 700 -o ${name} -g ${name} ${home}`);
    await provideProgram(session, { name }, node, {
        find: (arch) => nodeProgram(arch, mirror, session.pool.downloads),
    });
    await provideProgram(session, { name }, program, { find: () => bundleFile("ssh"), read: () => bundle("ssh") });
    await change(`said=$(${node} --version 2>&1) || { echo "Node.js does not run on it, and needs glibc 2.28 and libstdc++: $said" >&2; exit 1; }
        ${writeFile(kitFile, kit, { owner: name, mode: "640" })}
        ${putUnitScript(unitOf(name, files, backup))}
        systemctl restart ${name}.service
        for file in ${programs}/*; do case $file in ${node}*|${program}*) ;; *) rm -f "$file" ;; esac; done`);
}

export async function runsOnMachine(session: Session, name: string, { kit, backup }: Content): Promise<boolean> {
    const files = filesOf(name);
    const unit = unitOf(name, files, backup);
    const output = await session.run(`${printUnitScript(unit)}
        if [ -s ${files.node} ] && [ -s ${files.program} ] && [ -s ${files.kit} ] && systemctl -q is-active ${unit.name}; then
            echo "kit=$(sha256sum <${files.kit})"
        fi`);
    const [sum = ""] = valuesOf(output, "kit");
    return !faultOfUnit(output, unit) && sum.startsWith(hash("sha256", kit));
}

export async function eraseFromMachine(session: Session, name: string): Promise<void> {
    const [{ programs, settings, home }, unit] = [filesOf(name), `${name}.service`];
    const script = `${stopUnitScript(unit)}
        rm -rf ${settings} ${programs} ${home} /etc/systemd/system/multi-user.target.wants/${unit} /etc/systemd/system/${unit}
        systemctl daemon-reload; systemctl reset-failed ${unit} 2>/dev/null || true
        ${removeUserScript(name)}`;
    await session.run(exclusively({ name }, script));
}
