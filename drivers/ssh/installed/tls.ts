// Reads a node's TLS files. Every look at a node needs them and they seldom change, so a look sends them only if they have.
import { hash } from "node:crypto";
import { quote } from "../../../base/quote";
import { TLS_FILE_NAMES } from "../../tls-files";
import type { Paths } from "../paths";
import { valuesOf } from "../scripts";

export type TlsFiles = (readonly [name: string, content: Buffer])[];

export function printTlsScript({ settings }: Paths, known: TlsFiles): string {
    const sums = known.map(([name, content]) => `${hash("sha256", content)}  ${settings}/${name}`);
    return `set --; for file in ${TLS_FILE_NAMES.join(" ")}; do [ ! -f ${settings}/$file ] || set -- "$@" ${settings}/$file; done
        if [ $# = ${known.length} ] && [ $# != 0 ] && [ "$(sha256sum "$@")" = ${quote(sums.join("\n"))} ]; then echo known=tls
        else for file; do content=$(base64 -w0 $file); echo "tls=\${file##*/} $content"; done; fi`;
}

/** `output` is that of a script with `printTlsScript` of the same `known` files in it. */
export function tlsFilesIn(output: string, known: TlsFiles): TlsFiles {
    if (valuesOf(output, "known").includes("tls")) return known;
    const files = valuesOf(output, "tls").map((line) => line.split(" "));
    return files.map(([name = "", content = ""]) => [name, Buffer.from(content, "base64")]);
}
