// Packing, sending and hashing 40 MB for each node would be much of a run. So the machines have etcd already, and the
// program that the package sends is a script that starts it.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { thisMachine } from "../../../etcd/releases/programs";

const VERSIONS = ["3.6.17", "3.7.4"];

const toolOf = (version: string, tool: string) => join(process.env.PULUMI_ETCD_TOOLS!, `etcd-${version}`, tool);
const placeOf = (version: string) => `/usr/local/lib/${version}/etcd`;

export function installReleases(root: string) {
    for (const version of VERSIONS) cpSync(toolOf(version, "etcd"), join(root, placeOf(version)));
}

/** Returns the value for PULUMI_ETCD_CACHE. */
export function makeCache(parent: string) {
    const cache = join(parent, "releases");
    for (const version of VERSIONS) {
        const folder = join(cache, `etcd-v${version}-linux-${thisMachine().arch}`);
        mkdirSync(folder, { recursive: true });
        writeFileSync(join(folder, "etcd"), `#!/bin/sh\nGOMAXPROCS=1 GOGC=300 exec ${placeOf(version)} "$@"\n`);
        symlinkSync(toolOf(version, "etcdutl"), join(folder, "etcdutl"));
    }
    return cache;
}
