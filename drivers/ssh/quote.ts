/** One word for any POSIX shell. */
export function quote(word: string): string {
    return `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command that writes the file whole or not at all. The content is in no process's arguments: printf is built in. */
export function writeFile(path: string, content: string, { owner = "root", mode = "644" } = {}): string {
    const [file, draft] = [quote(path), quote(`${path}.new`)];
    return `printf %s ${quote(content)} >${draft}; chown root:${owner} ${draft}; chmod ${mode} ${draft}; sync ${draft}; mv ${draft} ${file}`;
}
