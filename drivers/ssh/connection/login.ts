export type SshTarget = {
    address: string;
    port: number;
    user: string;
    /** With none, the agent is used. */
    privateKey?: string;
    passphrase?: string;
    /** The agent's socket. Default: `SSH_AUTH_SOCK`, as it is when the run starts. */
    agent?: string;
    /** Public keys or fingerprints, one on each line. With none, any is accepted, for it to be pinned. */
    hostKey?: string;
    /** `hostKey` is from known_hosts, where the host has this name. */
    knownAs?: string;
};

/** How to get a root shell on one machine. */
export type SshLogin = SshTarget & {
    sudo: boolean;
    bastion?: SshTarget;
    /** A line for the shell with OpenSSH's `%h`, `%p` and `%r`, or a program and its arguments. */
    proxyCommand?: string | string[];
    /** For that command, where it is the AWS CLI. */
    environment?: Record<string, string>;
    /** Tells apart two machines that have had one address. */
    machine?: string;
};
