import * as pulumi from "@pulumi/pulumi";

export interface SshKeyArgs {
    /** The text of an OpenSSH, PEM or PKCS#8 key. Default: the keys of the agent. @secret */
    privateKey?: pulumi.Input<string | undefined>;
    /** Of `privateKey`. Default: none. @secret */
    passphrase?: pulumi.Input<string | undefined>;
    /** The agent's socket. Default: `SSH_AUTH_SOCK`. */
    agent?: pulumi.Input<string | undefined>;
}

export interface BastionArgs extends SshKeyArgs {
    address: pulumi.Input<string>;
    /** Default: 22. */
    port?: pulumi.Input<number | undefined>;
    user: pulumi.Input<string>;
    /** Its public key or fingerprint. Default: the one that it shows first, which is then pinned. */
    hostKey?: pulumi.Input<string | undefined>;
}

/** Options of each member's systemd unit. A change restarts the members, one at a time. A node keeps the defaults that it was installed with. */
export interface UnitArgs {
    /** systemd's `OOMScoreAdjust`, from -1000 to 1000. The lower it is, the later the kernel kills etcd for memory. Default: -999. */
    oomScoreAdjust?: pulumi.Input<number | undefined>;
    /** systemd's `IOSchedulingClass`. Default: `"best-effort"`. */
    ioSchedulingClass?: pulumi.Input<"best-effort" | "realtime" | undefined>;
    /** systemd's `IOSchedulingPriority`, from 0, the highest, to 7. Default: 0. */
    ioSchedulingPriority?: pulumi.Input<number | undefined>;
    /** systemd's `Nice`, from -20, the highest priority for the processor, to 19. Default: systemd's own. */
    nice?: pulumi.Input<number | undefined>;
}
