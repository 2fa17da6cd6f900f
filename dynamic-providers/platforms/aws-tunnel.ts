// What keeps the AWS CLI from opening a tunnel to an instance, and the cure for each cause.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { hasCode } from "../../base/errors";

const VERSION_MS = 30_000;
const INSTALL_CLI = "Install version 2 of the AWS CLI where Pulumi runs";
const INSTALL_PLUGIN = "Install the Session Manager plugin where Pulumi runs";

/** Throws if a program that the route needs is missing. */
export async function checkTunnelPrograms(via: string | undefined): Promise<void> {
    const refusal = (fault: string, cure: string): Error =>
        new Error(`\`ssh.via\` is "${via ?? ""}", but ${fault}. ${cure}, or choose another route.`);
    const versionOf = (program: string, cure: string): Promise<string> =>
        promisify(execFile)(program, ["--version"], { timeout: VERSION_MS }).then(
            ({ stdout, stderr }) => stdout + stderr,
            (error: unknown) => {
                if (hasCode(error, "ENOENT")) throw refusal(`\`${program}\` is not on the PATH`, cure);
                // It may be a wrapper that takes no such flag, and still opens tunnels.
                return "";
            },
        );
    if (via !== "ssm" && via !== "instance-connect") return;
    const cli = await versionOf("aws", INSTALL_CLI);
    if (via === "ssm") await versionOf("session-manager-plugin", INSTALL_PLUGIN);
    else if (cli.includes("aws-cli/1.")) throw refusal("version 1 of the AWS CLI has no such tunnel", INSTALL_CLI);
}

export interface TunnelFault {
    cure: string;
    /** How long to keep retrying. Undefined for an error that a booting instance also gives, which gets the usual wait. */
    patienceMs?: number;
}

const FAULTS: [RegExp, TunnelFault][] = [
    [/SessionManagerPlugin is not found/, { patienceMs: 0, cure: INSTALL_PLUGIN }],
    [/aws: .*argument .*invalid choice/i, { patienceMs: 0, cure: INSTALL_CLI }],
    [
        /Unable to locate credentials|Could not load credentials|config profile .* could not be found|ExpiredToken|Token has expired|UnrecognizedClient|InvalidClientTokenId/,
        { patienceMs: 0, cure: "Log in to AWS, or correct the login of the Cluster's AWS provider" },
    ],
    // A policy may test the tags of a new instance, which take a moment to spread.
    [
        /AccessDenied|UnauthorizedOperation|is not authorized to perform/,
        { patienceMs: 30_000, cure: "Grant that permission to the login of the Cluster's AWS provider" },
    ],
    [
        /TargetNotConnected/,
        {
            cure:
                "Check that the image has the SSM agent, that the instance profile allows Session Manager, and that " +
                "the subnet reaches SSM through a NAT gateway or VPC endpoints",
        },
    ],
];

/** Recognizes the CLI's and the SDK's own words in the message of a failed connection. */
export const tunnelFaultIn = (message: string): TunnelFault | undefined =>
    FAULTS.find(([pattern]) => pattern.test(message))?.[1];
