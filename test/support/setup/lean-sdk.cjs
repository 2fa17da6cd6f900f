// Loaded by NODE_OPTIONS into programs and providers. Most of a run's processor time goes to loading modules, so this
// leaves out the SDK's source maps, loads the parts of the SDK that the package does not use only when they are
// called, and keeps compiled code from one process to the next.
const Module = require("node:module");
const { join } = require("node:path");

require("./code-cache.cjs");

const SDK = join(__dirname, "../../../node_modules/@pulumi/pulumi");
const DEFERRED = {
    "./closure/serializeClosure": ["serializeFunction", "serializeFunctionAsync"],
    "./closure/codePaths": ["computeCodePaths"],
};
const UNUSED = /^(\.\/automation|@opentelemetry\/(?!api$).*)$/;

const load = Module._load;
Module._load = function (request, parent, ...rest) {
    const now = () => load.call(this, request, parent, ...rest);
    if (!parent?.filename?.startsWith(SDK) || parent.filename.includes("node_modules", SDK.length)) return now();
    if (request === "source-map-support/register") return {};
    if (UNUSED.test(request)) return new Proxy({}, { get: (_, name) => name === "__esModule" || now()[name] });
    const names = DEFERRED[request.replace(/^.*(?=\/closure\/)/, ".")];
    return names ? Object.fromEntries(names.map((name) => [name, (...args) => now()[name](...args)])) : now();
};
