// Parts of the shell scripts that run on a machine.
import type { Paths } from "./paths";
import { quote } from "../../base/quote";

type Content = string | Uint8Array;
type Access = Partial<Record<"owner" | "mode", string>>;

/**
 * Commands that write each file atomically, in order. They share all the processes that they can, since starting those
 * is most of the cost. printf is a shell builtin, so the content is in no process's arguments.
 */
export function writeFiles(files: [path: string, Content][], { owner = "root", mode = "644" }: Access = {}): string {
    const draftOf = (path: string): string => quote(`${path}.new`);
    const print = (content: Content): string =>
        typeof content === "string" ? `printf %s ${quote(content)}` : `printf %s ${encoded(content)} | base64 -d`;
    const drafts = files.map(([path]) => draftOf(path)).join(" ");
    const prints = files.map(([path, content]) => `${print(content)} >${draftOf(path)}`);
    return [
        // On a full disk, drafts would keep the last of its room.
        `${prints.join(" && ")} || { rm -f ${drafts}; exit 1; }`,
        `chown root:${owner} ${drafts}; chmod ${mode} ${drafts}; sync ${drafts}`,
        ...files.map(([path]) => `mv ${draftOf(path)} ${quote(path)}`),
    ].join("; ");
}

export const writeFile = (path: string, content: Content, access?: Access): string =>
    writeFiles([[path, content]], access);

/** Any bytes as one shell word, in the form that `base64 -w0` prints. */
export const encoded = (content: Content): string => quote(Buffer.from(content).toString("base64"));

export const decoded = (base64: string | undefined): string | undefined =>
    base64 === undefined ? undefined : Buffer.from(base64, "base64").toString();

/** A script that lost its connection may still be running, so the next waits for it. */
export function exclusively({ name }: Pick<Paths, "name">, script: string): string {
    return `exec 9>/run/${name}.lock; flock -w 45 9 || { echo "an earlier command still runs" >&2; exit 1; }\n${script}`;
}

/** Fails if a disk of the node is not mounted. Its data is then hidden, not lost, and nothing may be written in its place. */
export function requireMounted({ settings }: Paths, file = "mount", relation = "is on"): string {
    return `if [ -s ${settings}/${file} ]; then while IFS= read -r point; do
        mountpoint -q "$point" || {
            printf 'its data ${relation} %s, where nothing is mounted. Mount it, or an empty disk if it is lost\\n' "$point" >&2; exit 1
        }
    done <${settings}/${file}; fi`;
}

/** What a script printed as `name=value`. */
export function valuesOf(output: string, name: string): string[] {
    return output.split("\n").flatMap((line) => (line.startsWith(`${name}=`) ? line.slice(name.length + 1) : []));
}
