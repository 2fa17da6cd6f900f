import { createHash } from "node:crypto";

/** Where one node's files are on its machine. Existing machines rely on these paths, so none may change. */
export interface Paths {
    /** The name of its user, its group and its unit. */
    name: string;
    unit: string;
    unitFile: string;
    programs: string;
    settings: string;
    config: string;
    /** Holds the data folder, and those that were set aside. */
    home: string;
    data: string;
    database: string;
    /** In memory, so that it can be written when the disks are full. */
    claim: string;
}

/** The paths derive from the peer URL, which no other node of any cluster can have at the same time. */
export function pathsOf(peerUrl: string, dataDir: string, role?: "proxy"): Paths {
    const { host, port } = new URL(peerUrl);
    const name = `etcd-${port}-${createHash("sha256").update(host).digest("hex").slice(0, 6)}${role ? `-${role}` : ""}`;
    const home = `${dataDir.replace(/\/+$/, "")}/${name}`;
    return {
        name,
        unit: `${name}.service`,
        unitFile: `/etc/systemd/system/${name}.service`,
        programs: `/opt/${name}`,
        settings: `/etc/${name}`,
        config: `/etc/${name}/etcd.json`,
        home,
        data: `${home}/data`,
        database: `${home}/data/member/snap/db`,
        claim: `/run/${name}.claim`,
    };
}
