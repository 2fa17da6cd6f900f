// A stand-in for pulumi-language-nodejs and, under that name, for pulumi-language-go. It is used only beside a Pulumi CLI
// built from source, which has neither. It starts the program, and does nothing else.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import * as grpc from "@grpc/grpc-js";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import * as language from "@pulumi/pulumi/proto/language_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";

/** The SDK's runner exits with this once it has reported the error itself. */
const ALREADY_REPORTED = 32;
const engineAddress = process.argv.at(-1) ?? "";

function run(request: language.RunRequest, reply: grpc.sendUnaryData<language.RunResponse>): void {
    const info = request.getInfo() ?? new language.ProgramInfo();
    const folder = info.getProgramDirectory();
    const flags = {
        monitor: request.getMonitorAddress(),
        engine: engineAddress,
        organization: request.getOrganization(),
        project: request.getProject(),
        "root-directory": info.getRootDirectory(),
        stack: request.getStack(),
        pwd: request.getPwd(),
        parallel: String(request.getParallel()),
    };
    const args = (): string[] => [
        createRequire(join(folder, "program")).resolve("@pulumi/pulumi/cmd/run"),
        ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value]),
        ...(request.getDryrun() ? ["--dry-run"] : []),
        info.getEntryPoint(),
    ];
    const isGo = process.argv[1]?.endsWith("-go");
    const forGo = {
        PULUMI_MONITOR: flags.monitor,
        PULUMI_ENGINE: flags.engine,
        PULUMI_ORGANIZATION: flags.organization,
        PULUMI_PROJECT: flags.project,
        PULUMI_STACK: flags.stack,
        PULUMI_DRY_RUN: String(request.getDryrun()),
    };
    const env = {
        ...process.env,
        ...(isGo && forGo),
        PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
        PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
        ...(info.getOptions()?.toJavaScript().typescript === false ? {} : { PULUMI_NODEJS_TYPESCRIPT: "true" }),
    };
    const [command, words] = isGo ? ["go", ["run", "."]] : [process.execPath, args()];
    const program = spawn(command, words, { cwd: folder, env, stdio: ["ignore", "inherit", "inherit"] });
    process.on("exit", () => program.kill("SIGKILL"));
    program.on("exit", (code, signal) => {
        const response = new language.RunResponse();
        if (code === ALREADY_REPORTED) response.setBail(true);
        else if (code !== 0) response.setError(`Program exited with ${signal ?? `code ${String(code)}`}`);
        reply(null, response);
    });
}

function answer<Response>(response: Response): grpc.handleUnaryCall<unknown, Response> {
    return (_call, reply) => {
        reply(null, response);
    };
}

const server = new grpc.Server();
server.addService(LanguageRuntimeService, {
    getPluginInfo: answer(new PluginInfo()),
    getRequiredPackages: answer(new language.GetRequiredPackagesResponse()),
    run: ((call, reply) => {
        run(call.request, reply);
    }) satisfies grpc.handleUnaryCall<language.RunRequest, language.RunResponse>,
});
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
    if (error) throw error;
    console.log(String(port));
});

const engine = process.ppid;
setInterval(() => {
    if (process.ppid !== engine) process.exit(1);
}, 200);
