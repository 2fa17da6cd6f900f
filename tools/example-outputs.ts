// Reads the example's stack outputs from stdin, saves the client's TLS files in the folder given, lists the members
// on stderr, and prints the endpoints.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ClusterMember } from "pulumi-etcd-cluster";

interface Outputs {
    clusterId: string;
    version: string;
    members: ClusterMember[];
    clientUrls: string[];
    caCert: string;
    clientCert: string;
    clientKey: string;
}

const outputs = JSON.parse(readFileSync(0, "utf8")) as Outputs;
const folder = process.argv[2] ?? ".";
writeFileSync(join(folder, "ca.crt"), outputs.caCert);
writeFileSync(join(folder, "client.crt"), outputs.clientCert);
writeFileSync(join(folder, "client.key"), outputs.clientKey, { mode: 0o600 });

console.error(`\netcd ${outputs.version}, cluster ${outputs.clusterId}\n`);
for (const { name, id, clientUrl } of outputs.members) console.error(`  ${name}  ${id.padStart(16)}  ${clientUrl}`);
console.log(outputs.clientUrls.join(","));
