export interface StoredFile {
    name: string;
    /** It changes when the file is written. */
    stamp: string;
}

/** The store's login may not do this. */
export class Forbidden extends Error {}

/** A flat set of files. */
export interface Store {
    /** Throws if a snapshot could not be saved, as far as that can be told without changing anything. */
    check(): Promise<void>;
    /** It needs no right to write. */
    list(prefix: string): Promise<string[]>;
    /** The files whose names sort after `after`, in order and in pages. It needs no right to write. */
    scan(after: string): AsyncIterable<StoredFile[]>;
    /** The file appears only if `content` ends without an error. Pass about how many `bytes` a very large one has. */
    put(name: string, content: AsyncIterable<Buffer> | Buffer[], bytes?: number): Promise<void>;
    open(name: string): Promise<AsyncIterable<Buffer>>;
    /** Leaves a file that the store has locked against deletion, and then returns false. */
    delete(name: string): Promise<boolean>;
    /** The files in one of its folders. */
    within(folder: string): Store;
    /** The file's location, in the form that `restore.from` accepts. */
    locationOf(name: string): string;
}
