// Loaded into every Node.js process of a run. The provider is killed at the end, so it reports as it goes.
if (process.argv[1]?.includes("dynamic-provider")) {
    const { renameSync, writeFileSync } = require("node:fs");
    const file = process.env.PEAK_MEMORY_FILE;
    setInterval(() => {
        writeFileSync(`${file}.new`, String(process.resourceUsage().maxRSS));
        renameSync(`${file}.new`, file);
    }, 100).unref();
}
