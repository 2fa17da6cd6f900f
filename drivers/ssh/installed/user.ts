// The system user and group that a node or a keeper runs as. `name` is one of ours, and needs no quoting.

export const addUserScript = (name: string): string =>
    `getent group ${name} >/dev/null || groupadd --system ${name}
    id ${name} >/dev/null 2>&1 || useradd --system --gid ${name} --no-create-home --home-dir / --shell /sbin/nologin ${name}`;

/** It comes last, since it also deletes the lock that the script runs under. */
export const removeUserScript = (name: string): string =>
    `if id ${name} >/dev/null 2>&1; then userdel ${name}; fi
    if getent group ${name} >/dev/null; then groupdel ${name}; fi
    rm -f /run/${name}.lock`;
