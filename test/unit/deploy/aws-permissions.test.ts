// moto's simulator knows no organizations, so its answers are played here, in the shape of the SDK's types.
import { expect, test } from 'vitest'
import { stackOptionsOf } from '../../../src/deploy/aws/options.ts'
import { requirePermissions } from '../../../src/deploy/aws/permissions.ts'
import { templateOf } from '../../../src/deploy/aws/template.ts'

const caller = { arn: 'arn:aws:iam::123456789012:user/admin', account: '123456789012', region: 'eu-west-1' }
const simulate = (AllowedByOrganizations: boolean) => {
  const result = {
    EvalActionName: 'iam:CreateRole',
    EvalDecision: 'explicitDeny',
    OrganizationsDecisionDetail: { AllowedByOrganizations },
  }
  return requirePermissions({ send: async () => ({ EvaluationResults: [result] }) }, caller, [
    { resource: '*', actions: ['iam:CreateRole'] },
  ])
}

test("an organization's denial is a warning, because its conditions are unknown, and the caller's own is a refusal", async () => {
  expect(await simulate(false)).toContain('may forbid these actions: iam:CreateRole')
  await expect(simulate(true)).rejects.toThrow('lacks these permissions: iam:CreateRole')
})

test('a stack that gains a domain keeps its function URL, and changes one permission at a time', () => {
  const flags = { domain: 'join.example.com', hostedZone: 'Z0' }
  const { Resources } = templateOf('kubejoin', stackOptionsOf(flags, { alarmActions: [] }))
  const permissions = Object.entries(Resources).filter(([, { Type }]) => Type === 'AWS::Lambda::Permission')

  expect(Resources).toHaveProperty('Url')
  expect(permissions.slice(1).map(([, one]) => one.DependsOn)).toEqual(permissions.slice(0, -1).map(([id]) => id))
  expect(templateOf('kubejoin', stackOptionsOf({}, stackOptionsOf(flags))).Resources).not.toHaveProperty('Url')
})
