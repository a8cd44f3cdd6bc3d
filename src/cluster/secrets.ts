// Reads the Secrets that grants refer to. Nothing is cached, so a changed Secret reaches the next machine.
import type { Secret } from '../kube/objects.ts'
import { referencesIn, SECRETS_NAMESPACE, type SecretReference } from '../model/secrets.ts'
import type { SecretVersions } from '../model/setup-record.ts'
import type { Cluster } from './cluster.ts'

const MAX_BYTES = 64 * 1024
const KIND = { apiVersion: 'v1', kind: 'Secret', path: `/api/v1/namespaces/${SECRETS_NAMESPACE}/secrets` }

export const grantSecretsOf = (cluster: Cluster) => cluster.of<Secret>(KIND)

/** A value's bytes, or what is wrong with it. */
function usableValue({ field, key }: SecretReference, secret: Secret | undefined): Buffer | string {
  if (!secret) return 'the Secret does not exist. Create it'
  if (!Object.hasOwn(secret.data ?? {}, key)) return 'the Secret has no such key. Add it'
  const bytes = Buffer.from(secret.data?.[key] ?? '', 'base64')
  if (bytes.length > MAX_BYTES) return `the value is larger than ${MAX_BYTES / 1024} KiB. Make it smaller`
  if (field.endsWith('contentFrom')) return bytes
  if (bytes.includes(0)) return 'the value holds a NUL byte, as UTF-16 does. Save it as UTF-8'
  if (field.endsWith('valueFrom')) return bytes
  // The rest are passwords and tokens. `echo` and editors add a final newline, or a byte-order mark, to those.
  const line = bytes.toString('latin1').replace(/^\xEF\xBB\xBF|\r?\n$/g, '')
  return line ? Buffer.from(line, 'latin1') : 'the value is empty. Set it'
}

/** The values by field, the Secrets' versions, and a sentence for each reference that has no usable value. No sentence holds a value. */
export async function readSecrets(cluster: Cluster, spec: unknown) {
  const references = referencesIn(spec)
  const read = async (name: string) =>
    [name, await cluster.shared(`secret/${name}`, () => grantSecretsOf(cluster).get(name))] as const
  const secrets = new Map(await Promise.all([...new Set(references.map(({ name }) => name))].map(read)))
  const values = new Map<string, Buffer>()
  const faults: string[] = []
  for (const reference of references) {
    const { field, name, key } = reference
    const value = usableValue(reference, secrets.get(name))
    if (typeof value !== 'string') values.set(field, value)
    else faults.push(`${field} refers to key "${key}" of Secret ${SECRETS_NAMESPACE}/${name}, but ${value}.`)
  }
  const versions: SecretVersions = Object.fromEntries(
    [...secrets].flatMap(([name, one]) => (one ? [[name, `${one.metadata.uid}/${one.metadata.resourceVersion}`]] : [])),
  )
  return { values, versions, faults }
}

export const missingSecrets = async (cluster: Cluster, spec: unknown) => (await readSecrets(cluster, spec)).faults
