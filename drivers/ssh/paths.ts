import { hash } from "node:crypto";

/** The folders that a node has on the user's disks. */
export interface Homes {
    /** Holds the data folder, and those that were set aside. */
    home: string;
    /** The same for a write-ahead log that is not in the data folder. */
    walHome?: string;
}

/** Where one node's files are on its machine. Existing machines rely on these paths, so none may change. */
export interface Paths extends Homes {
    /** The name of its user, its group and its unit. */
    name: string;
    unit: string;
    unitFile: string;
    programs: string;
    settings: string;
    config: string;
    data: string;
    /** Only with `walHome`. */
    wal?: string;
    database: string;
    /** In memory, so that it can be written when the disks are full. */
    claim: string;
}

/** The paths derive from the peer URL, which no other node of any cluster can have at the same time. */
export function pathsOf(peerUrl: string, dataDir: string, role?: "proxy", walDir?: string): Paths {
    const { host, port } = new URL(peerUrl);
    const name = `etcd-${port}-${hash("sha256", host).slice(0, 6)}${role ? `-${role}` : ""}`;
    const homeIn = (folder: string): string => `${folder.replace(/\/+$/, "")}/${name}`;
    return {
        name,
        unit: `${name}.service`,
        unitFile: `/etc/systemd/system/${name}.service`,
        programs: `/opt/${name}`,
        settings: `/etc/${name}`,
        config: `/etc/${name}/etcd.json`,
        ...pathsIn({ home: homeIn(dataDir), walHome: walDir && homeIn(walDir) }),
        claim: `/run/${name}.claim`,
    };
}

export function pathsIn({ home, walHome }: Homes): Pick<Paths, keyof Homes | "data" | "wal" | "database"> {
    // etcd makes its log beside this path and renames it, so the log cannot be the folder that it may write to.
    const wal = walHome && `${walHome}/wal`;
    return { home, walHome, wal, data: `${home}/data`, database: `${home}/data/member/snap/db` };
}
