export type SshTarget = {
    address: string;
    port: number;
    user: string;
    /** If unset, the SSH agent is used. */
    privateKey?: string;
    passphrase?: string;
    /** The agent's socket. Default: `SSH_AUTH_SOCK`, as it is when the run starts. */
    agent?: string;
    /** Public keys or fingerprints, one on each line. If unset, any key is accepted, so that it can be pinned. */
    hostKey?: string;
    /** Set if `hostKey` came from known_hosts: the host's name in that file. */
    knownAs?: string;
};

/** How to get a root shell on one machine. */
export type SshLogin = SshTarget & {
    sudo: boolean;
    bastion?: SshTarget;
    /** A line for the shell with OpenSSH's `%h`, `%p` and `%r`, or a program and its arguments. */
    proxyCommand?: string | string[];
    /** The environment for that command if it is the AWS CLI, and for our own calls to AWS. */
    environment?: Record<string, string>;
    /** Distinguishes two machines that have had the same address. */
    machine?: string;
};
