#!/usr/bin/env node
// The entry point of `etcd-cluster`.
import { run } from "./run";

// A reader such as `head` may leave early. That must not end a change that is under way.
for (const output of [process.stdout, process.stderr]) output.on("error", () => undefined);

void run(process.argv).then((code) => {
    // A call to a dead node or to a bucket may still be pending, so exit as soon as all output is written.
    process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
});
