// A platform and its driver, written as a user would write them. See hooked-stack.ts.
const { get } = require("node:http");
const { text } = require("node:stream/consumers");
const pulumi = require("@pulumi/pulumi");
const { createDriver } = require("../../dist/drivers/local/driver.js");

exports.hooked = (platform) => ({
    reclaimsInPlace: true,
    setUp(cluster) {
        const site = platform.setUp(cluster);
        return {
            placement: (slot) => site.placement(slot),
            declareNode(context) {
                const { spec, resources } = site.declareNode(context);
                const hooked = (node) => ({ ...node, driver: "./hooked.js" });
                return { spec: pulumi.output(spec).apply(hooked), resources };
            },
        };
    },
});

exports.createDriver = (node) => {
    const driver = createDriver(node);
    // As on a remote platform, since each look also asks the test.
    const hooked = Object.assign(Object.create(driver), { pollMs: 250 });
    for (const method of ["prepare", "inspect", "writeTicket", "start", "stop", "park", "erase"]) {
        hooked[method] = async (...args) => {
            const url = `http://127.0.0.1:${process.env.TEST_HOOK_PORT}/${process.pid}/${node.name}/${method}`;
            const line = process.env.TEST_HOOK_PRINTS;
            const printing = line && setInterval(console.error, 100, line);
            const refusal = await text(
                await new Promise((done, fail) => get(url, { agent: false }, done).on("error", fail)),
            );
            clearInterval(printing);
            if (refusal) throw new Error(refusal);
            return driver[method](...args);
        };
    }
    return hooked;
};
