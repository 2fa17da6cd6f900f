// For suites whose members all run on this machine: etcd is already in their cache. Unpacking a release would take
// each of their processes two seconds.
import { join } from "node:path";

process.env.PULUMI_ETCD_CACHE = join(process.env.TEST_FOLDER!, "ready-releases");
