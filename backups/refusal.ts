/** An error whose message is already worded for the user. It completes a sentence that starts with what was to be read. */
export class Refusal extends Error {}
