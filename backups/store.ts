/** A flat set of files. */
export interface Store {
    /** Throws if a snapshot could not be saved, as far as that can be told without changing anything. */
    check(): Promise<void>;
    /** Throws if the store cannot be used. */
    list(prefix: string): Promise<string[]>;
    /** The file appears only if `content` ends without an error. */
    put(name: string, content: AsyncIterable<Buffer>): Promise<void>;
    /** Leaves a file that the store has locked against deletion. */
    delete(name: string): Promise<void>;
    /** The file's location, in the form that `restore.from` accepts. */
    locationOf(name: string): string;
}
