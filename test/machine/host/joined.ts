import { expect } from 'vitest'
import { waitFor } from '../../lab/index.ts'

/** A lab machine that reboots itself stays off until it is started again. */
export async function afterItsReboot(machine) {
  await waitFor(`${machine.name} to reboot`, () => !machine.isOn(), { timeout: 300_000 })
  await machine.reboot()
}

/** Waits for the script's mark, whichever unit runs the script. */
export const hasJoined = (machine) =>
  waitFor(`${machine.name} to finish its join`, () => machine.run('test -e /var/lib/kubejoin/joined-* && echo yes'), {
    timeout: 300_000,
  }).catch(async (error) => {
    throw new Error(`${error}\n${await machine.output()}\n${await machine.run('journalctl -n 40 -u "kubejoin*"')}`)
  })

/** On a node that has rebooted: the guard could read the Node with this software's certificate, and can be replaced. */
export async function expectGuardToWork(kubejoin, machine, grant: string, unit: string) {
  expect(JSON.parse(await machine.read('/run/kubejoin-guard/answer'))).toMatchObject({ kind: 'Node' })
  const running = () => machine.run(`systemctl show -P InvocationID ${unit}`)
  const [before, input] = [await running(), await kubejoin.cli(['script', grant, '--action', 'guard'])]
  expect(await machine.run('sh', { input })).toContain('The guard and kubejoin-reset are up to date')
  expect(await running()).toBe(before)
}
