// What the campaign's machines have from the start, so that a run does not pay for it.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { thisMachine } from "../../../etcd/releases/programs";
import { makeKey } from "../../../tools/vms/machines";

const VERSIONS = ["3.6.17", "3.7.4"];

const toolOf = (version: string, tool: string) => join(process.env.PULUMI_ETCD_TOOLS!, `etcd-${version}`, tool);
const placeOf = (version: string) => `/usr/local/lib/${version}/etcd`;

function write(path: string, text: string) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
}

/** Returns a folder to lay over the bed's image. cloud-init would be most of a boot, so its work is done here. */
export function makeLayer(parent: string, publicKey: string) {
    const layer = join(parent, "layer");
    write(join(layer, "etc/cloud/cloud-init.disabled"), "");
    write(join(layer, "root/.ssh/authorized_keys"), publicKey);
    mkdirSync(join(layer, "etc/ssh"));
    makeKey(join(layer, "etc/ssh"), "ssh_host_ed25519_key");
    for (const version of VERSIONS) cpSync(toolOf(version, "etcd"), join(layer, placeOf(version)));
    return layer;
}

/**
 * Returns the value for PULUMI_ETCD_CACHE. Packing, sending and hashing a release for each node would be much of a run,
 * so the program that the package sends is a script that starts the layer's etcd.
 */
export function makeCache(parent: string) {
    const cache = join(parent, "releases");
    for (const version of VERSIONS) {
        const folder = join(cache, `etcd-v${version}-linux-${thisMachine().arch}`);
        write(join(folder, "etcd"), `#!/bin/sh\nGOMAXPROCS=1 GOGC=300 exec ${placeOf(version)} "$@"\n`);
        symlinkSync(toolOf(version, "etcdutl"), join(folder, "etcdutl"));
    }
    return cache;
}
