import pLimit from 'p-limit'

/** Told of long work as it goes. `total` is absent where it is not known. */
export type Progress = (what: string, done: number, total?: number) => void

const AT_ONCE = 16

/** Works through the items, a few at a time. It starts no more once one has failed. */
export async function eachWithProgress<T>(
  items: T[],
  what: string,
  progress: Progress,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const limit = pLimit(AT_ONCE)
  let done = 0
  try {
    await limit.map(items, async (item) => {
      await work(item)
      progress(what, ++done, items.length)
    })
  } finally {
    limit.clearQueue()
  }
}
