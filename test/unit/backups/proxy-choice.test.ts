// Nothing is dialled here.
import { expect, test } from "vitest";
import { proxyFor } from "../../../base/http/proxy-choice";

test.for<[string, string, boolean]>([
    ["https://a.test", "", true],
    ["https://a.test", "*", false],
    ["https://b.a.test", "x.test, A.test", false],
    ["https://ba.test", "a.test", true],
    ["https://a.test", ".a.test", true],
    ["https://b.a.test", "*.a.test", false],
    ["https://a.test", "a.test:443", false],
    ["https://a.test:9000", "a.test:443", true],
    ["https://192.0.2.7:9000", "192.0.2.0/24", false],
    ["https://192.0.2.7", "192.0.2.0/30,2.7,192.0.2.0/99,::/0", true],
    ["https://[2001:db8::1]", "2001:db8::/32", false],
    ["https://[2001:db8::1]:9000", "[2001:db8:0::1]:9000", false],
    ["https://localhost", "", false],
    ["https://127.0.0.2", "", false],
    ["https://[::1]", "", false],
    ["http://a.test", "", false],
])("%s with HTTPS_PROXY and NO_PROXY=%s goes through the proxy: %s", ([url, NO_PROXY, isProxied]) => {
    const proxy = proxyFor(new URL(url), { HTTPS_PROXY: "me:pw@proxy.test:3128", NO_PROXY });
    expect(proxy).toBe(isProxied ? "http://me:pw@proxy.test:3128" : undefined);
});

test("a malformed proxy is named without its password, and only where it would be used", () => {
    const env = { https_proxy: "http://me:se/cret@proxy.test", no_proxy: "near.test" };
    expect(() => proxyFor(new URL("https://far.test"), env)).toThrow(/^HTTPS_PROXY is not a proxy's address[^@]*$/);
    expect(proxyFor(new URL("https://near.test"), env)).toBeUndefined();
});
