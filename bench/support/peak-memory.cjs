// Loaded into every Node.js process of a run. The provider is killed at the end, so it reports as it goes.
if (/dynamic-provider|pulumi-resource-etcd-cluster/.test(process.argv[1])) {
    const { renameSync, writeFileSync } = require("node:fs");
    const file = process.env.PEAK_MEMORY_FILE;
    setInterval(() => {
        writeFileSync(`${file}.${process.pid}`, String(process.resourceUsage().maxRSS));
        renameSync(`${file}.${process.pid}`, file);
    }, 100).unref();
}
