// Loaded into every process that runs the reconciler. It holds each of the reconciler's actions until the campaign has
// had its turn, so the package needs no hook of its own.
if (/dynamic-provider|plugin\/main|kit\/worker/.test(process.argv[1])) {
    const childProcess = require("node:child_process");
    const { get } = require("node:http");
    const { text } = require("node:stream/consumers");
    const { Connections } = require("../../../dist/drivers/connections.js");
    const { LiveWorld } = require("../../../dist/reconciler/run/live-world.js");
    const { Progress } = require("../../../dist/reconciler/report/progress.js");
    const { groupOf, PROVIDER_GROUP } = require("../groups.cjs");

    const POLL_MS = 400;

    let [observedAt, step] = [0, ""];
    const ask = async (when, step, action, node = "") => {
        const { TAP_PORT, TAP_ACTOR: actor = "" } = process.env;
        if (!TAP_PORT || (actor && action === "end")) return;
        const query = new URLSearchParams({ when, step, action, node, actor, pid: process.pid, observedAt });
        const url = `http://127.0.0.1:${TAP_PORT}/?${query}`;
        const error = await text(await new Promise((done, fail) => get(url, { agent: false }, done).on("error", fail)));
        if (error) throw new Error(error);
    };
    const wrap = (owner, method, wrapper) => {
        const original = owner[method];
        owner[method] = function (...args) {
            return wrapper.call(this, (...changed) => original.apply(this, changed.length ? changed : args), ...args);
        };
    };

    wrap(
        LiveWorld.prototype,
        "observe",
        (original) => ((observedAt = process.hrtime.bigint() / 1_000_000n), original()),
    );
    wrap(Progress.prototype, "deciding", (original, decision) => ((step = decision.kind), original()));
    const hold = async (original, ...point) => {
        await ask("before", ...point);
        const result = await original();
        await ask("after", ...point);
        return result;
    };
    wrap(LiveWorld.prototype, "act", (original, action) => hold(original, step, action.do, action.node));
    wrap(LiveWorld.prototype, "close", async (original) => {
        await ask("before", "", "end").catch(() => {});
        step = "";
        return original();
    });
    wrap(Connections.prototype, "loadDriver", async (load, { id }) => {
        const driver = await load();
        // A look at a pod or a machine is dear, and a run that waits would take the processor from the others.
        driver.pollMs &&= Math.max(driver.pollMs, POLL_MS);
        wrap(driver, "prepare", (original) => (step ? original() : hold(original, "", "prepare", id)));
        wrap(driver, "erase", (original) => hold(original, "", "erase", id));
        return driver;
    });
    process.setgid(PROVIDER_GROUP);
    wrap(childProcess, "spawn", (original, program, args, options) => {
        if (args?.[0] !== "--config-file") return original();
        // Dozens of members share the processors, and have memory to spare.
        return original(program, args, { ...options, gid: groupOf(args[1]), env: { ...options.env, GOGC: "400" } });
    });

    // Each takes one of the package's safeguards away, to show that the campaign would notice.
    const MUTANTS = {
        "no gate": () => wrap(LiveWorld.prototype, "checkLearner", async () => {}),
        "no guard": () => wrap(require("../../../dist/planner/facts/guard.js"), "reasonToKeep", () => undefined),
        "no learner": () =>
            wrap(
                require("../../../dist/etcd/client/admin.js").Admin.prototype,
                "addLearner",
                function (_original, peerUrl) {
                    return this.client.cluster.memberAdd({ peerURLs: [peerUrl] });
                },
            ),
    };
    MUTANTS[process.env.MUTANT]?.();
}
