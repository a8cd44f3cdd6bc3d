import { afterEach, expect, test } from 'vitest'
import { checkAdmissionWebhooks } from '../../../src/doctor/checks/admission-webhooks.ts'
import { addWorkers } from '../../../src/joins/worker-list.ts'
import { succeeded } from '../../lab/index.ts'
import { useRig } from '../rig.ts'

const rig = useRig()
const PATH = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations'
afterEach(() => rig.plane.api('DELETE', PATH))

const exempting = (...values: string[]) => ({
  namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values }] },
})
const rule = (more = {}) => ({
  rules: [
    {
      apiGroups: ['*'],
      apiVersions: ['*'],
      operations: ['CREATE', 'UPDATE'],
      resources: ['*'],
      scope: 'Namespaced',
      ...more,
    },
  ],
})

// Its Service does not exist, so the webhook is down. The API server then shows whether the doctor was right.
test.each([
  ["exempts only the system's namespaces", {}, true],
  ['covers only Leases', rule({ apiGroups: ['coordination.k8s.io'], resources: ['leases'] }), true],
  [
    "selects kubejoin's objects",
    { objectSelector: { matchLabels: { 'app.kubernetes.io/managed-by': 'kubejoin' } } },
    true,
  ],
  [
    "covers only Secrets, among them kubejoin's list of workers",
    rule({ apiGroups: [''], resources: ['secrets'] }),
    true,
  ],
  ["exempts kubejoin's namespace, but not that of the tokens", exempting('kubejoin'), true],
  ['covers only another version', rule({ apiVersions: ['v1beta1'] }), false],
  ['has the exemption that the doctor names', exempting('kube-system', 'kubejoin'), false],
  ['fails open', { failurePolicy: 'Ignore' }, false],
  ['covers only pods', rule({ apiGroups: [''], resources: ['pods'] }), false],
  [
    'is for namespaces that opt in',
    { namespaceSelector: { matchExpressions: [{ key: 'mesh', operator: 'Exists' }] } },
    false,
  ],
])('a webhook that %s is warned of exactly if it stops joins', async (_, settings, blocks) => {
  const grant = await rig.grant()
  const webhook = {
    name: 'policy.example.com',
    clientConfig: { service: { namespace: 'default', name: 'absent' } },
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    ...exempting('kube-system'),
    ...rule(),
    ...settings,
  }
  await succeeded(rig.plane.api('POST', PATH, { metadata: { name: 'policy' }, webhooks: [webhook] }))

  const [finding]: any = await checkAdmissionWebhooks({ cluster: rig.asAdmin() } as any)

  expect(finding).toMatchObject(
    blocks
      ? {
          status: 'warning',
          detail: expect.stringContaining(webhook.name),
          fix: expect.stringContaining('[kubejoin, kube-system]'),
        }
      : { status: 'ok' },
  )
  async function isStopped() {
    const machine = rig.service.machine(grant.pass)
    if ((await machine.requestToken()).status !== 200) return true
    return addWorkers(rig.service.cluster, [machine.held.name]).then(() => false, Boolean)
  }
  await expect.poll(isStopped).toBe(blocks)
  await rig.plane.api('DELETE', PATH)
  await expect.poll(async () => (await rig.service.machine(grant.pass).requestToken()).status).toBe(200)
})
