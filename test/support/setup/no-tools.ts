// `npm run test:quick` must run on a machine with no tool, so its tests fail on every machine if they call one.
import { delimiter, join } from "node:path";

const refusals = join(process.env.TEST_FOLDER!, "no-tools");
if (!process.env.PATH!.startsWith(refusals)) process.env.PATH = refusals + delimiter + process.env.PATH;
process.env.PULUMI_ETCD_MIRROR = refusals;
process.env.PULUMI_ETCD_CACHE = join(refusals, "releases");
