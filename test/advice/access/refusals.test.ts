import { expect, test } from "vitest";
import { Bed } from "../../support/bed";
import { refusalOf } from "../../support/checks/refusal";
import { createPki } from "../../support/pki";

test("the tests' check for a refusal names its reason, and takes no other failure for one", async (context) => {
    const bed = await Bed.running(context, "a", { tls: true });
    const [url, own] = [bed.spec("a").clientUrl, bed.credentials];
    const [{ admin, clientCa }] = (await createPki()).authorities;
    const stranger = { ...own, clientCert: admin.cert, clientKey: admin.key };

    expect(await refusalOf(url, own)).toBeUndefined();
    expect(await refusalOf(url, { caCert: own.caCert })).toMatch(/ALERT_CERTIFICATE_REQUIRED/);
    expect(await refusalOf(url, stranger)).toMatch(/ALERT_UNKNOWN_CA/);
    expect(await refusalOf(url, { ...own, caCert: clientCa.cert })).toMatch(/UNABLE_TO_VERIFY|SELF_SIGNED/);

    await bed.kill("a");
    await expect(refusalOf(url, stranger)).rejects.toThrow("ECONNREFUSED");
});
