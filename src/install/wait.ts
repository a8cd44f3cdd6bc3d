import { Problem } from '../problems.ts'
import { MINUTE, sleep } from '../time.ts'

/** Gives the control plane a minute to catch up. `fix` is what to tell the admin if it does not. */
export async function waitUntil(
  what: string,
  check: () => Promise<unknown>,
  fix = 'Check the control plane, and run kubejoin install again.',
): Promise<void> {
  const deadline = Date.now() + MINUTE
  for (let pause = 50; !(await check()); pause = Math.min(2 * pause, 500)) {
    if (Date.now() > deadline) throw new Problem('cluster_unavailable', `Waited a minute for ${what}. ${fix}`)
    await sleep(pause)
  }
}
