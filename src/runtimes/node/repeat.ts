/** Runs `work` after `firstMs`, and again after each delay that it returns, never overlapping. Gives a way to stop. */
export function repeat(work: () => Promise<number>, firstMs: number): () => void {
  let stopped = false
  let timer = setTimeout(turn, firstMs)
  async function turn() {
    const delay = await work()
    if (!stopped) timer = setTimeout(turn, delay)
  }
  return () => {
    stopped = true
    clearTimeout(timer)
  }
}
