import * as z from 'zod'
import type { Context } from '../../cluster/context.ts'
import { familiesOf } from '../../cluster/network.ts'
import { originOfEarlierStub } from '../../cluster/origin.ts'
import { fileFields, nodeFiles } from '../../distributions/node-files.ts'
import type { NodeFiles } from '../../distributions/node-plan.ts'
import { userDataOfPass } from '../../grants/user-data.ts'
import { challengeMachine } from '../../joins/identify.ts'
import { reportProgress } from '../../joins/poll.ts'
import { auditFieldsOf } from '../../joins/record.ts'
import { tracingRefusal } from '../../joins/refusals.ts'
import { admitMachine, type Issued, issueToken } from '../../joins/request.ts'
import { advanceServing } from '../../joins/serving/decide.ts'
import { isAddress } from '../../lib/addresses.ts'
import { nameField, uuidField } from '../../lib/fields.ts'
import type { ProblemCode } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import { type Join, JoinState, NO_NAME } from '../../model/join.ts'
import { labelTexts, layOver, splitLabels, taintTexts } from '../../model/labels.ts'
import { macField } from '../../model/machine.ts'
import { NodeFacts } from '../../model/node-facts.ts'
import { MOST_WARNINGS } from '../../model/outcome.ts'
import { listReferences } from '../../model/secrets.ts'
import { ScriptSetup } from '../../model/setup-record.ts'
import { FORMAT_NAMES } from '../../userdata/formats/table.ts'
import { json, keyValues, text, wantsText } from '../answers.ts'
import { CREDENTIAL_EXAMPLE, JOIN_EXAMPLE } from '../examples.ts'
import { passRoute } from '../route.ts'
import { CredentialFields, credentialFields } from '../views.ts'

const tag = 'Machines'
export const GRANT_REFUSALS: ProblemCode[] = ['grant_revoked', 'grant_expired', 'grant_invalid', 'source_not_allowed']
const MINTING: ProblemCode[] = [
  ...GRANT_REFUSALS,
  'cluster_frozen',
  'grant_paused',
  'node_evicted',
  'unsupported_cluster',
]

export const machineKey = z
  .string()
  .regex(/^[0-9a-fA-F]{64}$/, 'must be 64 hex digits')
  .describe('Random, made once by the machine and sent with each call. It is what makes a retry free.')

export const reportedWarnings = z
  .array(z.string().max(1000))
  .max(80)
  .optional()
  .describe(`All the machine's warnings so far. The join's record keeps the first ${MOST_WARNINGS}.`)

const formerName = z
  .union([z.literal(NO_NAME), nameField], { error: 'must be a node name, or "-"' })
  .optional()
  .describe(
    'The name under which the machine has reported so far, if it has another now. That record is dropped, unless it was given a secret.',
  )

export const JoinRequest = z
  .strictObject({
    nodeName: nameField.describe("The name that the machine asks for. A grant's fixed name or a proof overrides it."),
    machineKey,
    formerName,
    proof: z.string().max(32_768).optional().describe('What the platform vouches with, where the grant requires it.'),
    serial: z.string().max(128).optional().describe('Shown to the admin who approves the machine.'),
    uuid: uuidField
      .optional()
      .describe("The system's UUID. With `serial` and `macs`, it finds the machine in an inventory."),
    macs: z.array(macField).max(32).optional(),
    addresses: z
      .array(z.string().max(45).refine(isAddress, 'must be an IP address'))
      .max(2)
      .refine((all) => familiesOf(all).length === all.length, 'must have at most one address of each family')
      .optional()
      .describe("The node's own addresses. Its serving certificates may have these."),
    setup: ScriptSetup.optional(),
    facts: NodeFacts.optional(),
    expiredCertificate: z
      .strictObject({
        publicKey: z.base64().max(4096).optional().describe("The certificate's key, as DER."),
        signature: z.base64().max(4096).optional().describe('Of `kubejoin comeback MACHINE_KEY`, with SHA-256.'),
      })
      .optional()
      .describe("Asks for a silent Node's name back. Without a signature by its newest key, an admin must approve."),
    role: z
      .enum(['worker', 'control-plane'])
      .optional()
      .describe('The grant alone decides the role. A request that names another is refused.'),
  })
  .meta({ id: 'CreateJoinRequest' })

const JoinAnswer = z
  .object({
    id: z.string(),
    state: JoinState,
    nodeName: z.string().describe('The name that counts.'),
    ...CredentialFields.partial().shape,
    certificateKey: z.string().optional().describe('For a kubeadm control-plane node. It decrypts kubeadm-certs.'),
    nodeSoftware: z.string().optional(),
    expiresIn: z.int().optional().describe("Seconds until the token expires, as a new machine's clock may be wrong."),
    pinned: z.boolean().optional().describe('Whether the token gets a certificate for this name only.'),
    providerId: z.string().optional().describe('From the proof.'),
    files: z
      .record(z.string(), z.string())
      .optional()
      .describe('With `facts`. In text, each is `file.NAME`, in base64.'),
  })
  .meta({ id: 'JoinCredential' })

const WaitAnswer = z
  .object({
    id: z.string(),
    state: z.literal('waiting'),
    nodeName: z.string(),
    code: z.string().optional().describe('For the machine to print, so that the admin who approves it can compare.'),
    detail: z.string(),
  })
  .meta({ id: 'PendingJoin' })

const waitAnswer = ({ join, pending }: { join: Join; pending: string }): z.infer<typeof WaitAnswer> => ({
  id: join.metadata.name,
  state: 'waiting',
  nodeName: join.spec.nodeName,
  code: join.status.admitted ? undefined : join.status.code,
  detail: pending,
})

const AdmissionAnswer = z
  .object({
    id: z.string(),
    state: z.enum(['admitted', 'joined']).describe('`joined` if its Node has registered already.'),
    nodeName: z.string().describe('The name that counts. Ask for the token under this name.'),
    kubeletLabels: z
      .array(z.string())
      .describe('The labels to register with, as `KEY=VALUE`. The service adds the rest.'),
    taints: z.array(z.string()).describe('The taints to register with, as `KEY=VALUE:EFFECT`.'),
    address: z.string().optional().describe("The Node's address, from the inventory."),
    references: z.array(z.string()).describe("The grant's secret references, each as `FIELD=SECRET/KEY`."),
    secrets: z.record(z.string(), z.string()).describe('Their values in base64, by field.'),
  })
  .meta({ id: 'Admission' })

function answerOf(ctx: Context, issued: Issued): z.infer<typeof JoinAnswer> | z.infer<typeof WaitAnswer> {
  const { join } = issued
  const { target, machine } = issued.request
  const known = { id: join.metadata.name, state: join.status.state, nodeName: join.spec.nodeName }
  if ('pending' in issued) return waitAnswer(issued)
  if (!('credential' in issued)) return known
  const { expiresAt } = issued.token
  return {
    ...known,
    ...credentialFields(issued.credential, expiresAt, target),
    certificateKey: issued.credential.certificateKey,
    nodeSoftware: target.software.name,
    expiresIn: Math.max(0, Math.floor((Date.parse(expiresAt) - ctx.now()) / SECOND)),
    pinned: target.pinned,
    providerId: machine.providerId,
  }
}

/** A machine that has joined already gets them too, as it may have yet to check its Node. */
async function filesOf({ cluster }: Context, issued: Issued, { facts, addresses }: z.infer<typeof JoinRequest>) {
  if (!facts || 'pending' in issued) return undefined
  const { target, grant, machine } = issued.request
  return nodeFiles(cluster, target, grant.spec, {
    grant: grant.metadata.name,
    name: issued.join.spec.nodeName,
    addresses,
    providerId: machine.providerId,
    entry: machine.entry,
    facts,
    credential: 'credential' in issued ? issued.credential : undefined,
  })
}

function answer(
  request: Request,
  fields: {
    state: string
    caCertificate?: string
    detail?: string
    secrets?: Record<string, string>
    files?: NodeFiles
  },
  status = 200,
): Response {
  if (!wantsText(request)) return json(fields, status)
  const { caCertificate, secrets = {}, files, ...rest } = fields
  const values = Object.fromEntries(Object.entries(secrets).map(([field, value]) => [`secret.${field}`, value]))
  return text(
    keyValues({
      ...rest,
      ...values,
      ...fileFields(files),
      caCertificateBase64: caCertificate && Buffer.from(caCertificate).toString('base64'),
    }),
    'text/plain',
    status,
  )
}

const scriptRoute = (id: string, path: string, summary: string) =>
  passRoute(
    {
      id,
      method: 'get',
      path,
      tag,
      summary,
      description:
        'It mints and spends nothing. Unless JSON is asked for, a refusal is a script that prints the reason and exits 1.',
      query: z.object({
        format: z.enum(FORMAT_NAMES).optional().describe('A user-data format, in place of the script.'),
        action: z.enum(['join', 'check']).optional().describe('`check` gives a script that changes nothing.'),
      }),
      answers: { 200: { description: 'The script, or the format asked for.', text: ['text/x-shellscript', '*/*'] } },
      problems: [...GRANT_REFUSALS, 'unsupported_cluster'],
    },
    async (ctx, { pass, passText, query, request }) => {
      ctx.origin ??= await originOfEarlierStub(ctx.cluster, request.url)
      const rendering = userDataOfPass(ctx, pass, passText, query)
      // A check leaves no trace of a refusal.
      const { userData, contentType } = await (query.action === 'check'
        ? rendering
        : rendering.catch(tracingRefusal(ctx, pass)))
      return text(userData, contentType)
    },
  )

const { id, nodeName } = JOIN_EXAMPLE
export const KEY_EXAMPLE = '0123456789abcdef'.repeat(4)
const IN_TEXT = 'With `Accept: text/plain` the answer is `key=value` lines'
const NOT_YET = {
  description: 'Not yet: ask again.',
  schema: WaitAnswer,
  example: {
    id,
    state: 'waiting',
    nodeName,
    code: 'K7QD-2MXB',
    detail: 'Waiting for an admin to run: kubejoin join approve w1 --code K7QD-2MXB',
  },
  text: ['text/plain'],
}
export const JOINING: ProblemCode[] = [
  ...MINTING,
  'invalid_proof',
  'grant_full',
  'join_revoked',
  'name_taken',
  'control_plane_busy',
  'machine_not_listed',
  'pinning_unavailable',
  'issuer_unavailable',
]

export const machineRoutes = [
  scriptRoute('getScript', '/v1/join', 'Get the join script'),
  scriptRoute('getScriptByPath', '/v1/join/{pass}', 'Get the join script, for a client that cannot send a header'),

  passRoute(
    {
      id: 'createChallenge',
      method: 'post',
      path: '/v1/challenges',
      tag,
      summary: 'Get the challenge that a TPM or Azure proof must answer',
      description: `It stores nothing. The challenge holds for this machine key and five minutes. ${IN_TEXT}.`,
      body: {
        schema: z.strictObject({
          machineKey,
          opening: z
            .string()
            .max(4096)
            .default('')
            .describe("For a TPM: its endorsement key, a dot, and a loaded key's name, in base64."),
        }),
        example: { machineKey: KEY_EXAMPLE },
      },
      answers: {
        200: {
          description: 'The proof must start with `time` and a dot.',
          schema: z
            .object({ state: z.literal('challenged'), time: z.string(), challenge: z.string() })
            .meta({ id: 'Challenge' }),
          example: { state: 'challenged', time: '1893488400000', challenge: '4815162342' },
          text: ['text/plain'],
        },
      },
      problems: [...GRANT_REFUSALS, 'invalid_proof'],
    },
    async (ctx, { pass, body, request }) =>
      answer(request, { state: 'challenged', ...(await challengeMachine(ctx, pass, body.machineKey, body.opening)) }),
  ),

  passRoute(
    {
      id: 'admitMachine',
      method: 'post',
      path: '/v1/admissions',
      tag,
      summary: "Pass a grant's checks ahead of the token, and get its secrets and the machine's entry",
      description: `It makes every check that a token needs, and spends a proof or a single-use grant on this machine. A machine that is given a secret takes its place. It mints nothing, and can be repeated. ${IN_TEXT}, with each value as \`secret.FIELD\`.`,
      body: { schema: JoinRequest, example: { nodeName, machineKey: KEY_EXAMPLE } },
      answers: {
        200: {
          description: 'What the machine needs in order to prepare itself.',
          schema: AdmissionAnswer,
          example: {
            id,
            state: 'admitted',
            nodeName,
            kubeletLabels: ['rack=7'],
            taints: [],
            references: ['registries.0.passwordFrom=registry/password'],
            secrets: { 'registries.0.passwordFrom': 'ZXhhbXBsZQ==' },
          },
          text: ['text/plain'],
        },
        202: NOT_YET,
      },
      problems: JOINING,
    },
    async (ctx, { pass, body, request }) => {
      ctx.note({ node: body.nodeName })
      const admitted = await admitMachine(ctx, pass, body).catch(tracingRefusal(ctx, pass, body))
      const { join } = admitted
      ctx.note(auditFieldsOf(join))
      if ('pending' in admitted) return answer(request, waitAnswer(admitted), 202)
      const {
        grant,
        machine: { entry },
      } = admitted.request
      const { labels, taints } = layOver(grant.spec, entry)
      const fields: z.infer<typeof AdmissionAnswer> = {
        id: join.metadata.name,
        state: join.status.state === 'joined' ? 'joined' : 'admitted',
        nodeName: join.spec.nodeName,
        kubeletLabels: labelTexts(splitLabels(labels).byKubelet),
        taints: taintTexts(taints),
        address: entry?.address,
        references: listReferences(grant.spec),
        secrets: Object.fromEntries([...admitted.values].map(([field, value]) => [field, value.toString('base64')])),
      }
      return answer(request, fields)
    },
  ),

  passRoute(
    {
      id: 'createJoin',
      method: 'post',
      path: '/v1/joins',
      tag,
      summary: 'Trade a pass for a token',
      description: `Asking again gives the same token until it expires. ${IN_TEXT}, with the CA as \`caCertificateBase64\`.`,
      body: { schema: JoinRequest, example: { nodeName, machineKey: KEY_EXAMPLE } },
      answers: {
        200: {
          description: 'The credential; or only `id`, `state` and `nodeName` once the Node has registered.',
          schema: JoinAnswer,
          example: {
            id,
            state: 'issued',
            nodeName,
            ...CREDENTIAL_EXAMPLE,
            nodeSoftware: 'kubeadm',
            expiresIn: 900,
            pinned: true,
          },
          text: ['text/plain'],
        },
        202: NOT_YET,
      },
      problems: JOINING,
    },
    async (ctx, { pass, body, request }) => {
      ctx.note({ node: body.nodeName })
      const issued = await issueToken(ctx, pass, body).catch(tracingRefusal(ctx, pass, body))
      ctx.note(auditFieldsOf(issued.join))
      const files = await filesOf(ctx, issued, body)
      return answer(request, { ...answerOf(ctx, issued), files }, 'pending' in issued ? 202 : 200)
    },
  ),

  passRoute(
    {
      id: 'reportProgress',
      method: 'post',
      path: '/v1/joins/{nodeName}/progress',
      tag,
      summary: 'Report a step or a failure, and move the join on',
      description: `Poll it while the node software joins: it approves the CSR, and answers \`joined\` once the Node has registered. After \`expired\`, ask for a token again. ${IN_TEXT}.`,
      params: z.object({
        nodeName: z
          .union([z.literal(NO_NAME), nameField], { error: 'must be a node name, or "-"' })
          .describe('`-` before there is a name.'),
      }),
      body: {
        schema: z.strictObject({
          machineKey,
          formerName,
          step: z
            .string()
            .regex(/^[a-z0-9-]{1,32}$/, 'must be at most 32 lower-case letters, digits and "-"')
            .optional(),
          failure: z
            .string()
            .max(8192)
            .optional()
            .describe('The cause on the first line, then the last lines of output.'),
          check: z
            .enum(['pending', 'passed'])
            .optional()
            .describe('`pending` with each poll, if the machine will check its Node. Then `passed`, or a failure.'),
          warnings: reportedWarnings,
          leftControlPlane: z
            .boolean()
            .optional()
            .describe('With a failure: the machine has removed its etcd member and the keys.'),
        }),
        example: { machineKey: KEY_EXAMPLE, step: 'join' },
      },
      answers: {
        200: {
          description: "The join's state.",
          schema: z
            .object({
              state: JoinState,
              detail: z.string().optional(),
              servingCertificate: z
                .enum(['pending', 'issued'])
                .optional()
                .describe('For a joined machine that reports the step serving-certificate.'),
            })
            .meta({ id: 'JoinProgress' }),
          example: { state: 'approved' },
          text: ['text/plain'],
        },
      },
      problems: [...MINTING, 'join_revoked'],
    },
    async (ctx, { pass, params, body, request }) => {
      const join = await reportProgress(ctx, pass, params.nodeName, body)
      if (!join)
        return answer(request, {
          state: 'expired',
          detail: 'There is no join with this name and machine key. Ask for a token.',
        })
      const { state, failure } = join.status
      if (state === 'joined' && body.step === 'serving-certificate' && !body.failure)
        return answer(request, { state, ...(await advanceServing(ctx, join)) })
      return answer(request, {
        state,
        detail: state === 'failed' && !body.failure ? failure?.split('\n', 1)[0] : undefined,
      })
    },
  ),
]
