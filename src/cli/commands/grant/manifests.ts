import * as z from 'zod'
import { typedSpec } from '../../../grants/flags/from-file.ts'
import { validSpec } from '../../../grants/flags/spec.ts'
import { nameField } from '../../../lib/fields.ts'
import { isMap } from '../../../lib/is-map.ts'
import { describeIssues, Problem } from '../../../lib/problems.ts'
import { readDocuments } from '../../../lib/yaml-documents.ts'
import type { GrantSpec } from '../../../model/grant.ts'
import { lacksExpiry, withExpiry } from '../../../model/lifetime.ts'
import { API_VERSION, NAMESPACE, OURS } from '../../../model/names.ts'

export interface GrantDocument {
  name: string
  /** The service gives a control-plane grant the expiry that its file leaves out. */
  spec: GrantSpec | (Omit<GrantSpec, 'expiresAt'> & { role: 'control-plane' })
  /** It is a saved copy of a grant that had been revoked. */
  revoked: boolean
  warnings: string[]
}

const ignored = z.unknown().optional()
const spec = z.record(z.string(), z.unknown(), 'must be a map with at least expiresAt')

const Manifest = z.strictObject({
  apiVersion: z.literal(API_VERSION, `must be ${API_VERSION}`),
  kind: z.literal('JoinGrant', 'must be JoinGrant'),
  metadata: z.object({
    name: nameField,
    namespace: z.literal(NAMESPACE, `must be ${NAMESPACE}, or left out`).nullish(),
    labels: z.record(z.string(), z.unknown()).nullish(),
  }),
  spec,
  status: ignored,
})

/** As `grant show -o yaml` prints a grant, and as the API takes one. */
const View = z.strictObject({
  name: nameField,
  spec,
  ...Object.fromEntries(
    ['uid', 'resourceVersion', 'createdAt', 'state', 'problem', 'status', 'warnings', 'changes'].map((key) => [
      key,
      ignored,
    ]),
  ),
})

export const manifestOf = (name: string, spec: unknown) => ({
  apiVersion: API_VERSION,
  kind: 'JoinGrant',
  metadata: { name, namespace: NAMESPACE },
  spec,
})

const invalid = (detail: string) => new Problem('invalid_request', detail)

function readGrant(document: unknown, where: string): GrantDocument {
  if (!isMap(document))
    throw invalid(`${where} is not a grant. Give a JoinGrant manifest, with apiVersion, kind, metadata and spec.`)
  const parsed = ('name' in document && !('kind' in document) ? View : Manifest).safeParse(document)
  if (!parsed.success) throw invalid(`${where} is not a JoinGrant: ${describeIssues(parsed.error.issues)}`)
  const { name, labels } = 'metadata' in parsed.data ? parsed.data.metadata : { ...parsed.data, labels: undefined }
  const hasLabels = Object.keys(labels ?? {}).some((key) => !(key in OURS))
  const draft = typedSpec(parsed.data.spec)
  const { expiresAt, ...valid } = validSpec(withExpiry(draft, Date.now()), `${where}: grant "${name}"`)
  return {
    name,
    spec: lacksExpiry(draft) ? { ...valid, role: 'control-plane' } : { expiresAt, ...valid },
    revoked: isMap(document.status) && Boolean(document.status.revoked),
    warnings: hasLabels ? [`The metadata.labels of "${name}" are not kept. Labels for Nodes go in spec.labels.`] : [],
  }
}

/** A list stands for its items, as kubectl and `grant list` print one. */
const itemsOf = (document: unknown): unknown[] =>
  Array.isArray(document) ? document : isMap(document) && Array.isArray(document.items) ? document.items : [document]

/** The grants in a file, all valid. `origin` names the file in errors. */
export function readGrants(source: string, origin: string): GrantDocument[] {
  const documents = readDocuments(source, origin).flatMap(itemsOf)
  if (documents.length === 0) throw invalid(`${origin} holds no grant. Give a JoinGrant manifest, in YAML or JSON.`)
  return documents.map((document, index) =>
    readGrant(document, documents.length > 1 ? `${origin}, document ${index + 1}` : origin),
  )
}
