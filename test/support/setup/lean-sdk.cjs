// Loaded by NODE_OPTIONS into programs and providers. Half of a run's processor time goes to loading the SDK's closure
// serializer and its source maps, which the package does not use. The serializer still loads when it is called.
const Module = require("node:module");
const { join } = require("node:path");

const SDK = join(__dirname, "../../../node_modules/@pulumi/pulumi");
const DEFERRED = {
    serializeClosure: ["serializeFunction", "serializeFunctionAsync"],
    codePaths: ["computeCodePaths"],
};

const load = Module._load;
Module._load = function (request, parent, ...rest) {
    const now = () => load.call(this, request, parent, ...rest);
    if (!parent?.filename?.startsWith(SDK)) return now();
    if (request === "source-map-support/register") return {};
    const names = DEFERRED[/\/closure\/(\w+)$/.exec(request)?.[1]];
    return names ? Object.fromEntries(names.map((name) => [name, (...args) => now()[name](...args)])) : now();
};
