// One cheap read on a short timer. It tells the whole page whether the service and its cluster answer.
import { useEffect, useRef } from 'preact/hooks'
import { SECOND } from '../../lib/time.ts'
import { readAgain, useLive } from './live.ts'
import { abandonReads } from './service.ts'
import type { Pulse, Session } from './session.ts'

/** Longer than the service waits for its cluster, so that the service can say what is wrong. */
const GIVE_UP = 12 * SECOND

export function usePulse({ api, may }: Session): Pulse {
  async function read() {
    const timer = setTimeout(abandonReads, GIVE_UP)
    try {
      return may('getCluster') ? await api.getCluster() : undefined
    } finally {
      clearTimeout(timer)
    }
  }
  const { data: cluster, at, error, late } = useLive(read, [], 3 * SECOND, 0)
  const cause = error ?? (late ? 'The service is not answering.' : undefined)
  // The end of an outage, a freeze and a thaw each change what every view should say.
  const standing = error ? 'out' : cluster && Boolean(cluster.frozen)
  const before = useRef(standing)
  useEffect(() => {
    if (before.current !== undefined && standing !== 'out') readAgain()
    before.current = standing
  }, [standing])
  return { cluster, outage: cause ? { cause, since: at } : undefined }
}
