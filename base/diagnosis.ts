/** Starts a message with its code, which users search the manual for and scripts match. A code never changes. */
export const withCode = (code: string, message: string): string => `[${code}] ${message}`;

/** An error whose cause is known. Its message gives the cause, the evidence, and what to do next. */
export class Diagnosis extends Error {
    constructor(
        readonly code: string,
        message: string,
    ) {
        super(withCode(code, message));
    }
}
