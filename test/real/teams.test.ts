// What a policy may cost differs between versions of Kubernetes, and the policies on Secrets come close to the limit.
import { expect, test } from 'vitest'
import { account, fullSpec, mayUse, teamRules } from '../cluster/auth/roles.ts'
import { OURS, useRig } from '../cluster/rig.ts'
import { succeeded } from '../lab/index.ts'

const rig = useRig({ version: '1.30' })

test('on the first Kubernetes with admission policies, a full grant is checked to its last reference', async () => {
  const { name } = await rig.grant()
  const team = await account(rig, teamRules(name))
  await mayUse(team, ['own'])
  const save = (last: string) =>
    team.direct('PATCH', `${OURS}/joingrants/${name}`, { spec: fullSpec((index) => (index === 80 ? last : 'own')) })
  expect((await save('theirs')).body.message).toContain('use on secrets with resourceNames [theirs]')
  await succeeded(save('own'))
})
