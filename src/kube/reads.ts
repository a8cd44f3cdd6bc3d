import { isProblem } from '../lib/problems.ts'

/** Runs `read`, or joins a read of the same key. Callers must not change the value that they get. */
export type Shared = <T>(key: string, read: () => Promise<T>) => Promise<T>

/**
 * Coalesces reads. A caller only ever shares a read that starts after it asked: joining one in flight could show it the
 * cluster as it was before a revoke that has already returned.
 */
export function coalescer(): Shared {
  const inFlight = new Map<string, { running: Promise<unknown>; next?: Promise<unknown> }>()

  function start<T>(key: string, read: () => Promise<T>): Promise<T> {
    const entry: { running: Promise<T>; next?: Promise<unknown> } = { running: read() }
    inFlight.set(key, entry)
    const leave = () => {
      if (!entry.next) inFlight.delete(key)
    }
    entry.running.then(leave, leave)
    return entry.running
  }

  return <T>(key: string, read: () => Promise<T>) => {
    const entry = inFlight.get(key)
    if (!entry) return start(key, read)
    const follow = () => start(key, read)
    entry.next ??= entry.running.then(follow, follow)
    return entry.next as Promise<T>
  }
}

/** For Workers, where a promise cannot outlive the request that made it. */
export const unshared: Shared = (_key, read) => read()

export interface Cache {
  get: Shared
  clear(): void
}

/** Keeps values, never failures or promises, for `ttlMs`. */
export function cache(ttlMs: number, shared: Shared): Cache {
  const entries = new Map<string, { value: unknown; until: number }>()
  const fresh = (key: string) => {
    const entry = entries.get(key)
    return entry && entry.until > Date.now() ? entry : undefined
  }
  return {
    get: async <T>(key: string, read: () => Promise<T>) => {
      const load = async () => {
        const until = Date.now() + ttlMs
        const entry = fresh(key) ?? { value: await read(), until }
        for (const other of entries.keys()) if (!fresh(other)) entries.delete(other)
        entries.set(key, entry)
        return entry
      }
      return (fresh(key) ?? (await shared(`cache/${key}`, load))).value as T
    },
    clear: () => entries.clear(),
  }
}

/** The same cache for one request, whose reads may wait on each other on any runtime. So each key is read once. */
export function withinRequest(whole: Cache): Cache {
  const started = new Map<string, Promise<unknown>>()
  return {
    ...whole,
    get<T>(key: string, read: () => Promise<T>) {
      if (!started.has(key)) started.set(key, whole.get(key, read))
      return started.get(key) as Promise<T>
    },
  }
}

/** For a read that the cluster may not allow: a refusal means "unknown", while an outage is still an error. */
export async function ifAllowed<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read
  } catch (error) {
    if (isProblem(error, 'service_misconfigured', 'forbidden')) return undefined
    throw error
  }
}
