/** Cloudflare itself answers when it has stopped a Worker, with a line of text or a page. Gives the cause and the fix. */
export const explainStoppedWorker = (body: string) =>
  /^error code: 1102\b|cf-error-code">1102</.test(body)
    ? "Cloudflare stopped the Worker for its use of CPU or memory (error 1102). The free plan's 10 ms are too few, so use the paid plan."
    : undefined
