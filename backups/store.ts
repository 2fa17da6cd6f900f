/** A flat set of files. */
export interface Store {
    /** Throws if the store cannot be used. */
    list(prefix: string): Promise<string[]>;
    /** The file appears only if `content` ends without an error. */
    put(name: string, content: AsyncIterable<Buffer>): Promise<void>;
    delete(name: string): Promise<void>;
    /** The file's location, in the form that `restore.from` accepts. */
    locationOf(name: string): string;
}
