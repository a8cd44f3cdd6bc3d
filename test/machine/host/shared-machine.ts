import { afterAll, afterEach, beforeAll } from 'vitest'
import { boot } from '../../lab/index.ts'
import { leaveCluster, startSite } from './site.ts'

/** One site and one machine for all of a file's tests, each of which finds the machine outside the cluster. */
export function shareMachine(plane: object, ready: (shared: { site; machine }) => void) {
  let site, machine
  beforeAll(async () => {
    site = await startSite({ plane })
    machine = await boot({ name: 'bench' })
    await machine.waitForCloudInit()
    ready({ site, machine })
  })
  afterEach(async () => {
    site.intercept()
    await machine.run('rm -rf /usr/local/bin/* /root/*')
    await leaveCluster(machine)
  })
  afterAll(async () => {
    await machine?.stop()
    await site?.stop()
  })
}
