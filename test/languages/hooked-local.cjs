// Loaded into the plugin, before its own code. See hooked-stack.ts.
const { createDriver } = require("../support/hooked-platform.cjs");

require("../../dist/drivers/local/driver.js").createDriver = createDriver;
