import type { NodeLink } from "./fleet";

type Text = string | undefined;

/** This run's claim on one node. Its calls take turns, so that each knows what the last has left there. */
export class NodeClaim {
    /** What the node has confirmed. Undefined while the claim is not ours. */
    private text: Text;
    /** A swap that got no answer. It may have taken effect, and repeating it shows whether it has. */
    private unanswered: [from: Text, to: Text] | undefined;
    private last: Promise<unknown> = Promise.resolve();
    /** The call that waits for its turn. */
    private queued: Promise<boolean> | undefined;
    /** What the next call is to do: hold the claim, in place of `found` if it is not ours yet, or let it go. */
    private wish: { found: Text } | "keep" | "drop" = "drop";

    constructor(
        private readonly link: NodeLink,
        private readonly nextText: () => string,
    ) {}

    get isOurs(): boolean {
        return this.text !== undefined;
    }

    /** `found` is what the node was seen to have. Returns whether the claim is ours. */
    take(found: Text): Promise<boolean> {
        this.wish = { found };
        return this.sync();
    }

    keep(): Promise<boolean> {
        this.wish = "keep";
        return this.sync();
    }

    async drop(): Promise<void> {
        this.wish = "drop";
        await this.sync();
    }

    /** Callers share a call that has not begun, so none pile up behind a node that is slow to answer. */
    sync(): Promise<boolean> {
        this.queued ??= this.last.then(async () => {
            this.queued = undefined;
            if (this.unanswered) await this.swap(...this.unanswered);
            const { wish, text } = this;
            // `found` soon goes out of date, so it is used for one attempt only.
            if (typeof wish === "object") this.wish = "keep";
            if (text !== undefined) await this.swap(text, wish === "drop" ? undefined : this.nextText());
            else if (typeof wish === "object") await this.swap(wish.found, this.nextText());
            return this.isOurs;
        });
        this.last = this.queued.catch(() => undefined);
        return this.queued;
    }

    private async swap(from: Text, to: Text): Promise<void> {
        this.unanswered = [from, to];
        try {
            this.text = (await (await this.link.driver()).swapClaim?.(from, to)) ? to : undefined;
        } catch (cause) {
            throw new Error(`on ${this.link.spec.name}, ${this.link.explain(cause)}`, { cause });
        }
        this.unanswered = undefined;
    }
}
