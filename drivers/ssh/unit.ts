import { proxyArguments } from "../../etcd/config/proxy";
import type { Paths } from "./paths";

export const quoted = (path: string): string => `"${path.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
/** In a command line, systemd also expands variables. */
const commandWord = (word: string): string => quoted(word).replaceAll("$", "$$$$");

/**
 * The unit starts at boot, but only once the node has a ticket. Machines are compared with this text, so a change to it
 * would restart every member, unless the earlier text is accepted too.
 */
export function serviceUnit(paths: Paths, requires: string | undefined, proxyFlags?: Record<string, string>): string {
    const { name, programs, config, home } = paths;
    const words = proxyFlags && proxyArguments(proxyFlags).map(commandWord);
    return `[Unit]
Description=etcd, managed by pulumi-etcd-cluster
ConditionPathExists=${config}
After=network.target${requires ? ` ${requires}\nRequires=${requires}` : ""}
StartLimitIntervalSec=0

[Service]
User=${name}
Group=${name}
ExecStart=${programs}/etcd ${words?.join(" ") ?? `--config-file ${config}`}
# A member that has been removed exits with 0.
Restart=on-failure
RestartSec=3
TimeoutStopSec=20
LimitNOFILE=65536
UMask=0077
UnsetEnvironment=HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
${logLinesOf(paths)}${sandboxOf(home)}
[Install]
WantedBy=multi-user.target
`;
}

/** etcd would replay a log whose database is lost onto an empty one, and serve whatever part of the keys that gives. */
function logLinesOf({ walHome, wal, database }: Paths): string {
    if (!walHome || !wal) return "";
    const check = '[ ! -e "$1" ] || [ -e "$2" ] || { echo the write-ahead log has lost its database >&2; exit 1; }';
    const words = ["-c", check, "sh", wal, database].map(commandWord);
    return `ExecStartPre=/bin/sh ${words.join(" ")}\nReadWritePaths=${quoted(walHome)}\n`;
}

/** A program that `compilesCode` as it runs needs memory that it can both write and execute. */
export function sandboxOf(home: string, { compilesCode = false } = {}): string {
    return `ReadWritePaths=${quoted(home)}
ProtectSystem=strict
ProtectHome=read-only
PrivateTmp=true
PrivateDevices=true
NoNewPrivileges=true
CapabilityBoundingSet=
ProtectKernelTunables=true
ProtectKernelModules=true
ProtectControlGroups=true
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
RestrictNamespaces=true
RestrictRealtime=true
LockPersonality=true
MemoryDenyWriteExecute=${String(!compilesCode)}
SystemCallArchitectures=native
`;
}
