import { execFileSync } from "node:child_process";
import { judge, median, ROUNDS } from "../support/report";
import { ROOT } from "../support/stack";

export function benchImport(): void {
    const program = `require("@pulumi/pulumi"); const began = performance.now();
        require("pulumi-etcd-cluster"); console.log(performance.now() - began);`;
    const once = (): number => Number(execFileSync(process.execPath, ["-e", program], { cwd: ROOT }));
    const milliseconds = median(Array.from({ length: 5 * ROUNDS }, once));
    judge(`importing the root module: ${milliseconds.toFixed(0)} ms (under 150 ms)`, milliseconds < 150);
}
