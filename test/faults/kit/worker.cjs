// Runs the reconciler or a keeper, with no Pulumi. It takes one job after another, so that most runs start no process.
const { Connections } = require("../../../dist/drivers/connections.js");
const { LocalDriver } = require("../../../dist/drivers/local/driver.js");
const { explainOutcome } = require("../../../dist/dynamic-providers/words/outcome.js");
const { keep } = require("../../../dist/keeper/keeper.js");
const { reconcile } = require("../../../dist/reconciler/reconcile.js");

const print = (line) => process.send({ line });
let stopping;
let skewMs = 0;

// A dozen runs share two cores, and most of their looks would find nothing new.
LocalDriver.prototype.pollMs = 400;

const RealDate = Date;
globalThis.Date = new Proxy(RealDate, {
    construct: (_, args) => new RealDate(...(args.length > 0 ? args : [RealDate.now() + skewMs])),
    get: (_, key) => (key === "now" ? () => RealDate.now() + skewMs : RealDate[key]),
});

/** What Pulumi does around the reconciler is to prepare the new nodes first, and to erase the old ones last. */
async function run({ spec, status, intent, operation, skipBackup, prepare = [], erase = [] }, connections) {
    for (const node of prepare) await (await connections.loadDriver(node)).prepare(spec.version);
    if (intent) {
        const onEvent = ({ message }) => print(message);
        const beforeStep = async ({ kind }) => print(`takes the step ${kind}`);
        const context = { intent, operation, skipBackup, connections, onEvent, beforeStep, cancel: stopping.signal };
        const result = await reconcile(spec, status, context);
        if (result.outcome.kind !== "done") throw new Error(explainOutcome(result.outcome));
        await new Promise((sent) => process.send({ status: result.status }, sent));
    }
    for (const node of erase) await (await connections.loadDriver(node)).erase();
}

process.on("message", async ({ env, kit, ...job }) => {
    if (!env) return stopping.abort();
    Object.assign(process.env, env);
    [stopping, skewMs] = [new AbortController(), Number(env.SKEW_MS)];
    const connections = new Connections();
    try {
        if (kit) await keep(kit, { connect: () => new Connections(), write: print, signal: stopping.signal });
        else await run(job, connections);
        process.send({ code: 0 });
    } catch (error) {
        print(error.name === "Error" ? error.message : error.stack);
        process.send({ code: 1 });
    } finally {
        connections.close();
    }
});
process.on("SIGINT", () => (stopping.signal.aborted ? process.exit(1) : stopping.abort()));
process.on("disconnect", () => process.exit());
