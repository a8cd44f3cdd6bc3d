import { randomBytes } from 'node:crypto'
import { succeeded } from '../lab/index.ts'
import { type Figure, median, medianTime, rate, sideBySide } from './measure.ts'
import { afresh, clearTokens, SECRETS, type Stand } from './stand.ts'

const KUBEADM = 'kubeadm token create'

let secrets = 0

/** The least that any minting must do: an admin writes the token's Secret. */
function bareSecret({ cluster }: Stand) {
  const id = String(secrets++).padStart(6, '0')
  const stringData = {
    'token-id': id,
    'token-secret': randomBytes(8).toString('hex'),
    expiration: new Date(Date.now() + 3_600_000).toISOString(),
    'usage-bootstrap-authentication': 'true',
    'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
  }
  const metadata = { name: `bootstrap-token-${id}` }
  return succeeded(cluster('POST', SECRETS, { metadata, type: 'bootstrap.kubernetes.io/token', stringData }))
}

async function profile(stand: Stand, what: string, count: number, work): Promise<Figure[]> {
  await clearTokens(stand)
  return stand.cpuFor(what, count, () => rate(count, 32, work))
}

export async function credentials(stand: Stand, scaled): Promise<Figure[]> {
  const grant = await stand.grant()
  const ours = () => stand.credential(grant)
  const floor = () => bareSecret(stand)
  const kubeadm = () => stand.plane.kubeadm(['token', 'create', '--print-join-command'])
  await rate(scaled(1000), 32, ours)
  await rate(scaled(200), 32, floor)

  const time = await sideBySide(5, {
    ours: afresh(stand, () => medianTime(scaled(40), ours)),
    kubeadm: afresh(stand, () => medianTime(scaled(10), kubeadm)),
  })
  const rates = await sideBySide(5, {
    ours: afresh(stand, () => rate(scaled(640), 32, ours)),
    kubeadm: afresh(stand, () => rate(scaled(96), 32, kubeadm)),
    floor: afresh(stand, () => rate(scaled(640), 32, floor)),
  })
  const perSecond = { measure: 'credentials, 32 at once', value: rates.ours, unit: '/s' }
  return [
    {
      measure: 'one credential',
      value: time.ours,
      unit: 'ms',
      beside: { name: KUBEADM, value: time.kubeadm },
      atMost: 0.33,
    },
    { ...perSecond, beside: { name: KUBEADM, value: rates.kubeadm }, atLeast: 6.5 },
    { ...perSecond, beside: { name: 'bare Secret POST', value: rates.floor } },
    ...(await profile(stand, 'a credential', scaled(1000), ours)),
    ...(await profile(stand, 'a bare Secret', scaled(1000), floor)).slice(1),
  ]
}

export async function cap(stand: Stand, scaled): Promise<Figure[]> {
  const count = scaled(1000)
  const fill = (spec) => async () => {
    await clearTokens(stand)
    const grant = await stand.grant(spec)
    return count / (await rate(count, 50, () => stand.credential(grant)))
  }
  await fill({})()
  const { capped, free } = await sideBySide(3, { capped: fill({ maxNodes: count }), free: fill({}) })
  const measure = `filling maxNodes: ${count}, 50 at once`
  return [{ measure, value: capped, unit: 's', beside: { name: 'no cap', value: free }, atMost: 2 }]
}

export async function refusals(stand: Stand, scaled): Promise<Figure[]> {
  const [grant, other] = [await stand.grant(), await stand.grant()]
  await stand.credential(grant)
  // A real signature of another text, so that it is refused only by the whole check.
  const token = grant.pass.replace(/[^.]+$/, other.pass.split('.')[2])
  const answered = (expected: number, call) => () =>
    rate(scaled(5000), 32, async () => {
      const { status } = await call()
      if (status !== expected) throw new Error(`Status ${status} in place of ${expected}`)
    })
  const refuse = answered(401, () => stand.service('GET', '/v1/join', undefined, { token }))
  const calls = []
  const { forged, health } = await sideBySide(7, {
    async forged() {
      const before = await stand.callsSoFar()
      const perSecond = await refuse()
      calls.push((await stand.callsSoFar()) - before)
      return perSecond
    },
    health: answered(200, () => stand.service('GET', '/healthz')),
  })
  return [
    {
      measure: 'refusing a bad signature',
      value: forged,
      unit: '/s',
      beside: { name: '/healthz', value: health },
      atLeast: 0.3,
    },
    // The median, as one round may meet the timer that looks after the service's certificate.
    { measure: `API calls during ${scaled(5000)} such refusals`, value: median(calls), unit: '', atMost: 0 },
  ]
}
