import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { hasCode } from "../../base/errors";
import { exitSignal } from "../../base/exit-signal";

const DEADLINE_MS = 60_000;

/** Runs the AWS CLI, which the SSM and Instance Connect routes need as well. `input` is the API call's own. */
export async function aws<Output>(
    environment: () => NodeJS.ProcessEnv,
    service: string,
    command: string,
    input: object,
): Promise<Output> {
    const args = [service, command, "--output", "json", "--cli-input-json", JSON.stringify(input)];
    try {
        const { stdout } = await promisify(execFile)("aws", args, {
            env: environment(),
            timeout: DEADLINE_MS,
            signal: exitSignal,
        });
        return JSON.parse(stdout.trim() || "{}") as Output;
    } catch (error) {
        if (hasCode(error, "ENOENT"))
            throw new Error("`endpoint` needs the AWS CLI, version 2. Install it", { cause: error });
        const said = (error as { stderr?: string }).stderr?.trim() || `no answer in ${DEADLINE_MS / 1000} s`;
        throw new Error(`aws ${service} ${command}: ${said}`, { cause: error });
    }
}
