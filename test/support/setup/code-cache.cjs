// Keeps V8's compiled code of each CommonJS file for the rest of the test run, as NODE_COMPILE_CACHE does from Node 22.
const { createHash } = require("node:crypto");
const { mkdirSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname, isAbsolute, join } = require("node:path");
const { Script } = require("node:vm");

const FOLDER = join(process.env.TEST_FOLDER, "code");
/** By then the functions that a run calls have been compiled too. */
const SAVE_AFTER_MS = 1500;
const unsaved = new Map();

function save() {
    try {
        mkdirSync(FOLDER, { recursive: true });
        for (const [file, script] of unsaved) {
            writeFileSync(`${file}.${process.pid}`, script.createCachedData());
            renameSync(`${file}.${process.pid}`, file);
        }
    } catch {
        // The next process compiles them again.
    }
    unsaved.clear();
}

function read(file) {
    try {
        return readFileSync(file);
    } catch {
        return undefined;
    }
}

const compile = Module.prototype._compile;
Module.prototype._compile = function (source, filename, format, ...rest) {
    const isCommonJsFile = format !== "module" && isAbsolute(filename ?? "") && /\b(exports|require)\b/.test(source);
    // Only Node's own loader handles `#!` and `import()`.
    if (!isCommonJsFile || /^#!|\bimport\(/.test(source)) return compile.call(this, source, filename, format, ...rest);
    const file = join(FOLDER, createHash("sha1").update(filename).update(source).digest("hex"));
    const cachedData = read(file);
    const script = new Script(Module.wrap(source), { filename, cachedData });
    if (!cachedData) {
        if (unsaved.size === 0) setTimeout(save, SAVE_AFTER_MS).unref();
        unsaved.set(file, script);
    }
    const require = Object.assign((request) => this.require(request), Module.createRequire(filename));
    return script.runInThisContext().call(this.exports, this.exports, require, this, filename, dirname(filename));
};
process.on("exit", () => unsaved.size > 0 && save());
