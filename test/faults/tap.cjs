// Loaded into the provider's process by NODE_OPTIONS. It holds each of the reconciler's actions until the campaign has
// had its turn, so the package needs no hook of its own.
if (process.argv[1]?.includes("dynamic-provider")) {
    const childProcess = require("node:child_process");
    const { get } = require("node:http");
    const { text } = require("node:stream/consumers");
    const { LocalDriver } = require("../../dist/drivers/local/driver.js");
    const { LiveWorld } = require("../../dist/reconciler/live-world.js");
    const { groupOf, PROVIDER_GROUP } = require("./groups.cjs");

    let observations = 0;
    const ask = async (when, action, node) => {
        const query = new URLSearchParams({ when, action, node: node ?? "", pid: process.pid, observations });
        const url = `http://127.0.0.1:${process.env.TAP_PORT}/?${query}`;
        const error = await text(await new Promise((done, fail) => get(url, { agent: false }, done).on("error", fail)));
        if (error) throw new Error(error);
    };
    const wrap = (owner, method, wrapper) => {
        const original = owner[method];
        owner[method] = function (...args) {
            return wrapper.call(this, (...changed) => original.apply(this, changed.length ? changed : args), ...args);
        };
    };

    wrap(LiveWorld.prototype, "observe", (original) => (observations++, original()));
    wrap(LiveWorld.prototype, "act", async (original, action) => {
        await ask("before", action.do, action.node);
        await original();
        await ask("after", action.do, action.node);
    });
    for (const method of ["prepare", "erase"]) {
        wrap(LocalDriver.prototype, method, async function (original) {
            await ask("driver", method, this.options.folder.split("/").at(-1));
            return original();
        });
    }
    process.setgid(PROVIDER_GROUP);
    wrap(childProcess, "spawn", (original, program, args, options) =>
        args?.[0] === "--config-file" ? original(program, args, { ...options, gid: groupOf(args[1]) }) : original(),
    );

    // Each takes one of the package's safeguards away, to show that the campaign would notice.
    const MUTANTS = {
        "no gate": () => wrap(LiveWorld.prototype, "checkLearner", async () => {}),
        "no guard": () => wrap(require("../../dist/planner/guard.js"), "reasonToKeep", () => undefined),
        "no learner": () =>
            wrap(require("../../dist/etcd/admin.js").Admin.prototype, "addLearner", function (_original, peerUrl) {
                return this.client.cluster.memberAdd({ peerURLs: [peerUrl] });
            }),
    };
    MUTANTS[process.env.MUTANT]?.();
}
