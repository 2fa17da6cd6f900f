export function messageOf(error: unknown): string {
    if (!(error instanceof Error)) return String(error);
    const causes = error instanceof AggregateError ? (error.errors as unknown[]) : [];
    return error.message || causes.map(messageOf).join("; ");
}

/** Whether this is a system error with that code, such as ENOENT. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
    return error instanceof Error && "code" in error && codes.includes(String(error.code));
}
