// The proofs that are tied to the machine's key: a TPM's, an AWS role's, and Azure's attested document.
import { decodeJwt } from 'jose'
import { beforeAll, describe, expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { ACCOUNT } from '../../platforms/aws.ts'
import { certify, documentOf, ISSUER_PATH, newAzure, signDocument } from '../../platforms/azure.ts'
import { SUBSCRIPTION, TENANT } from '../../platforms/issuer.ts'
import { amzTime, newInstance, stsAnswer } from '../../platforms/sts.ts'
import { newTpmMaker, softwareTpm } from '../../platforms/tpm.ts'
import { codeOf, inDays, unique, useRig } from '../rig.ts'

const rig = useRig()

function machineOf({ pass }, { service = rig.service, name = unique('w'), machineKey = undefined } = {}) {
  const machine = service.machine(pass, name, machineKey)
  const ask = (opening = '') =>
    succeeded(service.api('POST', '/v1/challenges', { machineKey: machine.machineKey, opening }, { token: pass }))
  return { ...machine, name, ask, present: async (proof) => machine.requestToken({ proof: await proof }) }
}
const refusalOf = ({ status, body }) => `${status} ${body.code}: ${body.detail}`

describe('a TPM', () => {
  const list = (grant, ...machines) =>
    succeeded(rig.service.admin('POST', `/grants/${grant.name}/machines`, { machines }))
  async function listed(spec = {}) {
    const [grant, tpm, nodeName] = [await rig.grant({ proof: { tpm: {} }, ...spec }), softwareTpm(), unique('listed')]
    await list(grant, { nodeName, tpmKey: tpm.key, serial: 'S1' })
    return { grant, tpm, nodeName }
  }

  test('whose key is listed gets its name, from any instance of the service', async () => {
    const { grant, tpm, nodeName } = await listed()
    const machine = machineOf(grant)
    const elsewhere = machineOf(grant, { service: rig.instance(), machineKey: machine.machineKey })
    expect((await elsewhere.present(tpm.prove(machine.ask))).body).toMatchObject({ state: 'issued', nodeName })
  })

  test("cannot offer another's key, lend its answer, or use a stale one", async () => {
    const { grant, tpm } = await listed()
    const [machine, other] = [machineOf(grant), machineOf(grant)]
    const proof = await tpm.prove(machine.ask)

    expect(refusalOf(await other.present(softwareTpm().prove(other.ask, { offered: tpm.spki })))).toMatch(
      /^401 .*does not hold/,
    )
    expect(codeOf(await other.present(proof))).toBe('401 invalid_proof')
    rig.clock.ahead = 6 * 60_000
    expect(refusalOf(await machine.present(proof))).toMatch(/^401 .*last 5 minutes/)
    expect(codeOf(await machine.present(proof.replace(/^\d+/, String(Date.now() + rig.clock.ahead))))).toBe(
      '401 invalid_proof',
    )
    expect(await rig.secrets(grant)).toEqual([])
  })

  test("that is not listed is refused, even with a listed machine's serial number, and its record has its key", async () => {
    const { grant } = await listed({ inventory: true })
    const [machine, stranger] = [machineOf(grant), softwareTpm()]

    const answer = await machine.requestToken({ proof: await stranger.prove(machine.ask), serial: 'S1' })

    expect(codeOf(answer)).toBe('403 machine_not_listed')
    expect(await rig.joins(grant)).toMatchObject([{ spec: { tpmKey: stranger.key }, status: { state: 'failed' } }])
  })

  test("joins with its maker's certificate, but not with another key's or another maker's", async () => {
    const [maker, otherMaker, tpm] = [await newTpmMaker(), await newTpmMaker(), softwareTpm()]
    const machine = machineOf(await rig.grant({ proof: { tpm: { certificateAuthorities: [maker.pem] } } }))
    const withCertificate = (certificate) => machine.present(tpm.prove(machine.ask, { certificate }))

    expect(codeOf(await withCertificate(await maker.certify(softwareTpm().spki)))).toBe('403 machine_not_listed')
    expect(refusalOf(await withCertificate(await otherMaker.certify(tpm.spki)))).toMatch(
      /^403 machine_not_listed.*leads only to/,
    )
    const padded = Buffer.concat([await maker.certify(tpm.spki), Buffer.alloc(200, 0xff)])
    expect((await withCertificate(padded)).body).toMatchObject({ state: 'issued', nodeName: machine.name })
  })

  test.each(['unlisted', 'manual'])(
    'is accepted once with approval %s, and takes its name back after a re-image',
    async (approval) => {
      const [grant, tpm] = [await rig.grant({ proof: { tpm: {} }, approval, maxNodes: 1 }), softwareTpm()]
      const first = machineOf(grant)
      const { code } = (await first.present(tpm.prove(first.ask))).body
      await succeeded(rig.service.admin('POST', `/joins/${first.name}/approve`, { code }))

      // A copy of its disk has its machine key, and another TPM.
      const copy = machineOf(grant, { name: first.name, machineKey: first.machineKey })
      expect(refusalOf(await copy.present(softwareTpm().prove(copy.ask)))).toMatch(/^401 .*If its disk is a copy/)
      await first.join({ proof: await tpm.prove(first.ask) })
      const nodeUid = async () => (await succeeded(rig.plane.api('GET', `/api/v1/nodes/${first.name}`))).metadata.uid
      const before = await nodeUid()

      // A clone with a copy of the virtual TPM looks the same, but its original's kubelet still renews the Lease.
      const reimaged = machineOf(grant, { name: 'ubuntu' })
      const lease = { metadata: { name: first.name }, spec: { renewTime: inDays(0).replace('Z', '000Z') } }
      await succeeded(rig.plane.api('POST', '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases', lease))
      expect(codeOf(await reimaged.present(tpm.prove(reimaged.ask)))).toBe('409 name_taken')
      expect(await nodeUid()).toBe(before)

      rig.clock.ahead = 41_000
      await reimaged.join({ proof: await tpm.prove(reimaged.ask) })

      expect(await nodeUid()).not.toBe(before)
      await expect.poll(async () => (await first.asNode('PATCH', `/api/v1/nodes/${first.name}`, {})).status).toBe(403)
      expect((await rig.joins(grant)).filter(({ status }) => status.nodeUid && !status.released)).toHaveLength(1)
    },
  )

  test("does not take back a name that is evicted, or that another TPM's Node has", async () => {
    const maker = await newTpmMaker()
    const grant = await rig.grant({ proof: { tpm: { certificateAuthorities: [maker.pem] } } })
    const [owner, other, name] = [softwareTpm(), softwareTpm(), unique('owned')]
    const proofOf = async (tpm, { ask }) => tpm.prove(ask, { certificate: await maker.certify(tpm.spki) })
    const attempt = (tpm, machine) => machine.present(proofOf(tpm, machine))
    const first = machineOf(grant, { name })
    await first.join({ proof: await proofOf(owner, first) })

    expect(codeOf(await attempt(other, machineOf(grant, { name })))).toBe('409 name_taken')
    await succeeded(rig.service.admin('POST', `/nodes/${name}/evict`, {}))
    expect(codeOf(await attempt(owner, machineOf(grant, { name })))).toBe('403 node_evicted')
    expect(codeOf(await attempt(owner, machineOf(grant)))).toBe('403 node_evicted')
  })
})

describe('an AWS role', () => {
  const instances = []
  const asked: string[] = []
  let service
  beforeAll(() => {
    service = rig.instance({
      async fetch(url, { headers, body }) {
        asked.push(url)
        const [status, xml] = await stsAnswer(instances, { ...headers, host: new URL(url).host }, body)
        return new Response(xml, { status })
      },
    })
  })
  const launch = (options?) => instances[instances.push(newInstance(options)) - 1]
  const ROLE = { roles: [`arn:aws:iam::${ACCOUNT}:role/k8s/nodes`] }

  async function signed(instance, awsRole: object = ROLE, { clusterId = undefined, time = undefined } = {}) {
    const grant = await rig.grant({ proof: { awsRole } })
    const machine = machineOf(grant, { service })
    const host = `sts.${instance.region}.amazonaws.com`
    const proof = await instance.prove(host, clusterId ?? decodeJwt(grant.pass).aud, machine.machineKey, time)
    return { grant, machine, proof }
  }

  test("names the node after its instance, by asking the region's STS, and cannot be replayed for another machine", async () => {
    const instance = launch()
    const { grant, machine, proof } = await signed(instance)

    const replayed = await machineOf(grant, { service }).present(proof)
    const { body } = await machine.present(proof)

    expect(refusalOf(replayed)).toMatch(/^401 invalid_proof: STS refused the signed request \(SignatureDoesNotMatch\)/)
    expect(body).toMatchObject({
      state: 'issued',
      nodeName: instance.id,
      providerId: `aws:///eu-west-1a/${instance.id}`,
    })
    expect(asked.at(-1)).toBe('https://sts.eu-west-1.amazonaws.com/')
    expect(JSON.stringify([replayed.body, service.log])).not.toContain(instance.credentials.sessionToken.slice(0, 40))
  })

  test.each([
    [
      "another account's role of that name",
      { account: '999999999999' },
      ROLE,
      {},
      /role is "arn:aws:iam::999999999999:role\/nodes"/,
    ],
    [
      'another account, with roles by name',
      { account: '999999999999' },
      { roles: ['node?'], accounts: [ACCOUNT] },
      {},
      /account is/,
    ],
    ['another role', { role: 'nodes-admin' }, ROLE, {}, /role is/],
    ['a person who assumed the role', { id: 'alice' }, ROLE, {}, /assumed as "alice"/],
    ['a signature for another cluster', {}, ROLE, { clusterId: 'other' }, /SignatureDoesNotMatch/],
    ['an old signature', {}, ROLE, { time: amzTime(Date.now() - 11 * 60_000) }, /machine's clock/],
  ])('refuses %s', async (_, options, rule, how, reason) => {
    const { machine, proof } = await signed(launch(options), rule, how)
    const answer = await machine.present(proof)
    expect([codeOf(answer), answer.body.detail]).toEqual(['401 invalid_proof', expect.stringMatching(reason)])
  })

  test('sends nothing to a host that the machine chose', async () => {
    const { machine, proof } = await signed(launch())
    asked.length = 0
    for (const region of ['s3-us-west-1', 'example.com/', 'eu-west-1.example.com#', 'x@example.com/eu-west-1'])
      expect(codeOf(await machine.present(proof.replace('eu-west-1', region)))).toBe('401 invalid_proof')
    expect(asked).toEqual([])
  })
})

describe("Azure's attested document", () => {
  const asked: string[] = []
  let azure, service, grant
  beforeAll(async () => {
    azure = await newAzure()
    service = rig.instance({
      async fetch(url) {
        asked.push(url)
        return url === `https://${ISSUER_PATH}` ? new Response(azure.issuing.der) : new Response('', { status: 404 })
      },
    })
    const azureAttested = { subscriptions: [SUBSCRIPTION.toUpperCase()], certificateAuthorities: [azure.root.pem] }
    grant = await rig.grant({ proof: { azureAttested } })
  })
  async function present(sign, under = grant) {
    const machine = machineOf(under, { service })
    const { time, challenge } = await machine.ask()
    expect(challenge).toMatch(/^\d{10}$/)
    return machine.present(`${time}.${await sign(challenge)}`)
  }
  const signedBy = (options, decoys?) => async (nonce) =>
    signDocument(documentOf(nonce), await certify('metadata.azure.com', options()), decoys?.())
  const HOST = 'metadata.azure.com'
  const issuerUrl = `http://${ISSUER_PATH}`

  test('joins each machine of a scale set once, and the issuing CA is fetched once, over https', async () => {
    const vmId = crypto.randomUUID()
    expect((await present((nonce) => azure.attest(nonce, { vmId }))).body.state).toBe('issued')
    expect((await present(azure.attest)).body.state).toBe('issued')
    expect(refusalOf(await present((nonce) => azure.attest(nonce, { vmId })))).toMatch(/one proof joins one machine/)
    expect(asked).toEqual([`https://${ISSUER_PATH}`])
  })

  test.each([
    ["another machine's nonce", () => azure.attest('1234567890'), /nonce/],
    ['another subscription', (nonce) => azure.attest(nonce, { subscriptionId: TENANT }), /subscription is/],
    [
      'altered content',
      async (nonce) => btoa(atob(await azure.attest('1234567890')).replace('1234567890', nonce)),
      /good signature/,
    ],
    [
      "a signer that only stands beside Azure's certificate",
      signedBy(
        () => ({ host: HOST, issuerUrl }),
        () => [azure.signer],
      ),
      /no trusted root/,
    ],
    [
      "a certificate of Azure's CA for another name",
      signedBy(() => ({ by: azure.issuing, host: `${HOST}.example.com`, issuerUrl })),
      /not Azure's/,
    ],
    [
      'an expired certificate',
      signedBy(() => ({ by: azure.issuing, host: HOST, issuerUrl, notAfter: new Date(Date.now() - 60_000) })),
      /expired/,
    ],
    [
      'an issuer at another host',
      signedBy(() => ({ host: HOST, issuerUrl: 'http://example.com/pkiops/certs/a.crt' })),
      /no trusted root/,
    ],
  ])('refuses %s', async (_, sign, reason) => {
    const answer = await present(sign)
    expect([codeOf(answer), answer.body.detail]).toEqual(['401 invalid_proof', expect.stringMatching(reason)])
    expect(new Set([...asked, `https://${ISSUER_PATH}`]).size).toBe(1)
  })

  test("by default, only Azure's own roots are trusted", async () => {
    const usual = await rig.grant({ proof: { azureAttested: { subscriptions: [SUBSCRIPTION] } } })
    expect(refusalOf(await present(azure.attest, usual))).toMatch(/no trusted root/)
  })

  test('a stored grant with proof.azure opens whole, joins nobody, and is converted as its refusal says', async () => {
    const rule = {
      tenants: [TENANT],
      audience: 'api://kubejoin',
      subscriptions: [SUBSCRIPTION],
      resourceGroups: ['a*'],
    }
    const old = await rig.grant()
    const spec = JSON.stringify({ spec: { proof: { azure: rule } } })
    await rig.plane.kubectl(['-n', 'kubejoin', 'patch', 'joingrant', old.name, '--type=merge', '-p', spec])
    const shown = () => succeeded(rig.service.admin('GET', `/grants/${old.name}`))
    const advice = expect.stringContaining('grant edit NAME --unset proof --azure-subscription ID')

    expect(await shown()).toMatchObject({ state: 'invalid', problem: advice, spec: { proof: { azure: rule } } })
    expect((await rig.service.machine(old.pass, 'vm1').requestToken()).body).toMatchObject({
      code: 'grant_invalid',
      detail: advice,
    })

    await commandLine({ KUBECONFIG: rig.plane.kubeconfig }).ok(
      `grant edit ${old.name} --unset proof --azure-subscription ${SUBSCRIPTION}`,
    )
    expect(await shown()).toMatchObject({
      state: 'active',
      spec: { proof: { azureAttested: { subscriptions: [SUBSCRIPTION] } } },
    })
  })
})
