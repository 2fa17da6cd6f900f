import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, describe, expect, test, vi, type TestContext } from "vitest";
import { select } from "../../../drivers/kubernetes/client/kubeconfig";
import { scratchFolder } from "../../support/system/scratch";

afterEach(() => void vi.unstubAllEnvs());

const kubeconfig = (name: string, user = "token: the-secret") => `
current-context: ${name}
contexts:
- { name: ${name}, context: { cluster: shared, user: me, namespace: ${name} } }
clusters:
- { name: shared, cluster: { server: "https://${name}.invalid", certificate-authority: ca.crt } }
- { name: spare, cluster: { server: "https://spare.invalid" } }
users:
- { name: me, user: { ${user} } }
`;

function ambient(context: TestContext, ...contents: (string | Buffer)[]) {
    const folder = join(scratchFolder(context), "kube");
    mkdirSync(folder);
    const files = contents.map(
        (content, index) => (writeFileSync(join(folder, `${index}`), content), join(folder, `${index}`)),
    );
    vi.stubEnv("KUBECONFIG", [join(folder, "missing"), ...files].join(delimiter));
    vi.stubEnv("KUBERNETES_SERVICE_HOST", undefined);
    return folder;
}

describe("a kubeconfig is read as client-go reads it", () => {
    test("the first file wins, and paths start at their own file", (context) => {
        const folder = ambient(context, kubeconfig("one"), kubeconfig("two"));
        const cluster = { server: "https://one.invalid", "certificate-authority": join(folder, "ca.crt") };
        expect(select({})).toMatchObject({ context: "one", cluster });
        expect(select({ context: "two" })).toMatchObject({ namespace: "two", cluster });
    });

    test("the provider's own settings beat the ambient ones", (context) => {
        const folder = ambient(context, kubeconfig("one"), kubeconfig("two"));
        for (const given of [kubeconfig("two"), join(folder, "1")]) {
            expect(select({ kubeconfig: given }).cluster.server).toBe("https://two.invalid");
        }
        expect(select({ cluster: "spare" }).cluster.server).toBe("https://spare.invalid");
    });

    test.for<[string, (text: string) => string | Buffer]>([
        ["CRLF and a BOM", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
        ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
        ["a key twice", (text) => `current-context: other\n${text}`],
        ["a final document mark", (text) => `---${text}---\n`],
    ])("with %s", ([, save], context) => {
        ambient(context, save(kubeconfig("one")));
        expect(select({})).toMatchObject({ context: "one", user: { token: "the-secret" } });
    });

    test("with a token in a file, and with a plugin beside it", (context) => {
        const folder = ambient(context, kubeconfig("one", "tokenFile: token"));
        writeFileSync(join(folder, "token"), "from-file\n");
        expect(select({}).user).toEqual({ tokenFile: join(folder, "token") });
        const other = ambient(context, kubeconfig("one", "exec: { command: ./login, env: null }"));
        expect(select({}).user).toMatchObject({
            exec: { command: join(other, "login"), env: [{ name: "KUBERNETES_EXEC_INFO" }] },
        });
    });
});

describe("a kubeconfig that cannot be used is named, and never quoted", () => {
    test.for<[object, string]>([
        [{}, "There is no kubeconfig at"],
        [{ kubeconfig: import.meta.dirname }, "is a folder"],
        [{ kubeconfig: "/no/such/file" }, "names no file, and is not a kubeconfig"],
        [{ kubeconfig: `${kubeconfig("one")}- [the-secret` }, "is not valid YAML"],
        [{ kubeconfig: "users:\n  name: the-secret" }, "`users` that are not a list"],
        [{ kubeconfig: kubeconfig("one"), context: "prod" }, 'has no context "prod" (its contexts: one)'],
        [{ kubeconfig: kubeconfig("one"), cluster: "prod" }, 'no server for the cluster "prod"'],
    ])("%#", ([login, error], context) => {
        ambient(context);
        expect(() => select(login)).toThrow(error);
        expect(() => select(login)).not.toThrow("the-secret");
    });
});
