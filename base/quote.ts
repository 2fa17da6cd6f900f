/** Quotes the text as one word for any POSIX shell. */
export function quote(word: string): string {
    return `'${word.replaceAll("'", "'\\''")}'`;
}
