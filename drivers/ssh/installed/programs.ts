// Whether a program is the one that we uploaded. Its checksum is kept beside it. `program` is a shell word.

/** A shell condition. Hashing is slow, so it is done only for a file that was touched after its checksum was noted. */
export const wasEdited = (program: string): string =>
    `{ [ -s ${program}.sha256 ] && [ -n "$(find ${program} -cnewer ${program}.sha256)" ] && ! sha256sum -c --status ${program}.sha256; }`;

export const isIntact = (program: string): string => `{ [ -s ${program} ] && ! ${wasEdited(program)}; }`;

/** For a program that is intact. One that an earlier release uploaded gets its checksum here. A full disk is no failure. */
export const noteChecksumScript = (program: string): string =>
    `if [ -s ${program}.sha256 ]; then touch ${program}.sha256; else sha256sum ${program} >${program}.sha256 || true; fi`;
