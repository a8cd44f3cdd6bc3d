import { isProblem, Problem } from '../lib/problems.ts'
import { type Call, type Client, type CredentialOwner, failureOf } from './client.ts'

export interface Metadata {
  name: string
  namespace?: string
  uid: string
  resourceVersion: string
  generation?: number
  creationTimestamp: string
  deletionTimestamp?: string
  labels?: Record<string, string>
  annotations?: Record<string, string>
  managedFields?: object[]
}

export interface Stored {
  apiVersion?: string
  kind?: string
  metadata: Metadata
}

/** An object as it is sent for creation. */
export type Draft<T extends Stored> = Omit<T, 'metadata'> & { metadata: Partial<Metadata> & { name: string } }

export interface Selection {
  labels?: string
  fields?: string
  /** Read from the API server's cache, which may lag. Never for a decision that revocation depends on. */
  cached?: boolean
  /** Only `metadata` is filled in. */
  metadataOnly?: boolean
  /** How many objects to read in one call. */
  limit?: number
}

export interface Page<T> {
  items: T[]
  next?: string
}

export const PAGE_SIZE = 500
const UPDATE_TRIES = 12
const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1'
const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1'
// By default the API server warns of unknown fields. Nobody would read that, and it adds a sixth to the cost of a write.
export const UNCHECKED_FIELDS = { fieldValidation: 'Ignore' }

/** Metadata for an object that only kubejoin writes. The API server then keeps no account of who set which field. */
export const UNTRACKED = { managedFields: [{}] }

/** For `afterRead`. A Node's account of who set which field is most of its metadata, and thousands may be held at once. */
export const withoutManagedFields = <T extends Stored>({ metadata: { managedFields, ...metadata }, ...object }: T) =>
  ({ ...object, metadata }) as T

/** One kind of object. Losing a race is an answer here, not an error: the methods return undefined or false. */
export interface Collection<T extends Stored> {
  path: string
  get(name: string): Promise<T | undefined>
  /** The object as it is now. While it has not changed, only its metadata is sent. */
  refresh(object: T): Promise<T | undefined>
  page(selection?: Selection & { after?: string }): Promise<Page<T>>
  /** Every match, a page at a time. */
  each(selection?: Selection): AsyncGenerator<T>
  list(selection?: Selection): Promise<T[]>
  /** A mark of the present, for `changedSince`. */
  version(): Promise<string>
  /** False only if no object has been written or deleted since. It watches for a second, and reads only what changed. */
  changedSince(version: string): Promise<boolean>
  /** Undefined if the name is taken. */
  create(draft: Draft<T>): Promise<T | undefined>
  /** Undefined if the object changed or went since it was read. */
  replace(object: T, subresource?: string): Promise<T | undefined>
  /**
   * Applies `change` and saves, reading again after each lost race. `change` returns undefined to leave the object as
   * it is. Gives the object as it now stands, or undefined if it has gone or been made again.
   */
  update(object: T, change: (current: T) => T | undefined, subresource?: string): Promise<T | undefined>
  /** A JSON merge patch. Undefined if the object is absent, or a uid or version in the patch does not match. */
  patch(name: string, patch: object): Promise<T | undefined>
  /** False if the object is absent or does not match `only`. */
  delete(name: string, only?: Partial<Pick<Metadata, 'uid' | 'resourceVersion'>>): Promise<boolean>
  /** Writes that the API server checks and answers, but does not store. */
  dryRun(): Pick<Collection<T>, 'create' | 'update'>
}

export interface Kind<T> {
  apiVersion: string
  kind: string
  path: string
  /** How many objects `each` and `list` read in one call. */
  pageSize?: number
  /** Applied to each object before it is written. */
  beforeWrite?(object: T): T
  /** Applied to each object that is read, also where only its `metadata` is filled in. */
  afterRead?(object: T): T
}

export function collection<T extends Stored>(client: Client, identity: CredentialOwner, kind: Kind<T>): Collection<T> {
  const { path, afterRead = (object: T) => object } = kind
  const at = (name: string, subresource?: string) =>
    `${path}/${encodeURIComponent(name)}${subresource ? `/${subresource}` : ''}`
  const typed = (object: T) => ({
    ...(kind.beforeWrite?.(object) ?? object),
    apiVersion: kind.apiVersion,
    kind: kind.kind,
  })

  async function one(call: Call): Promise<T | undefined> {
    const reply = await client<T>(call)
    if (reply.ok) return afterRead(reply.body)
    // A 404 that names no object means that the whole kind is missing.
    const named = (reply.body as { details?: { name?: string } } | undefined)?.details?.name
    if (reply.status === 404 && !named) throw failureOf(call, reply, identity)
    return undefined
  }

  const self: Collection<T> = {
    path,
    get: (name) => one({ method: 'GET', path: at(name), tolerate: [404] }),
    async refresh(object) {
      const { name, resourceVersion } = object.metadata
      const now = await one({ method: 'GET', path: at(name), headers: { accept: METADATA }, tolerate: [404] })
      return now && (now.metadata.resourceVersion === resourceVersion ? object : self.get(name))
    },
    create: (draft) => one({ method: 'POST', path, query: UNCHECKED_FIELDS, body: typed(draft as T), tolerate: [409] }),
    replace: (object, subresource) =>
      one({
        method: 'PUT',
        path: at(object.metadata.name, subresource),
        query: UNCHECKED_FIELDS,
        body: typed(object),
        tolerate: [404, 409],
      }),
    patch: (name, body) =>
      one({
        method: 'PATCH',
        path: at(name),
        body,
        headers: { 'content-type': 'application/merge-patch+json' },
        tolerate: [404, 409],
      }),
    delete: async (name, only) =>
      Boolean(
        await one({ method: 'DELETE', path: at(name), body: only && { preconditions: only }, tolerate: [404, 409] }),
      ),

    dryRun: () =>
      collection(
        (call) => client(call.method === 'GET' ? call : { ...call, query: { ...call.query, dryRun: 'All' } }),
        identity,
        kind,
      ),

    async page({ labels, fields, cached, metadataOnly, limit = PAGE_SIZE, after } = {}) {
      const paging = cached ? { resourceVersion: '0' } : { limit: String(limit), continue: after }
      const call: Call = {
        method: 'GET',
        path,
        query: { labelSelector: labels, fieldSelector: fields, ...paging },
        headers: metadataOnly ? { accept: METADATA_LIST } : undefined,
        tolerate: after ? [400, 410, 504] : [],
      }
      const reply = await client<{ items: T[] | null; metadata: { continue?: string } }>(call)
      // A marker from another cluster, or from before a restore, gets a timeout that no retry will cure.
      if (reply.status === 504 && !reply.message.includes('Too large resource version'))
        throw failureOf(call, reply, identity)
      const { ok, body } = reply
      if (!ok)
        throw new Problem('invalid_request', 'The page marker is not valid or has expired. List again from the start.')
      return { items: (body.items ?? []).map(afterRead), next: body.metadata.continue || undefined }
    },

    async *each(selection) {
      let after: string | undefined
      do {
        const page = await self
          .page({ ...selection, limit: selection?.limit ?? kind.pageSize, after })
          .catch((error) => {
            // The marker is our own, so its expiry is no fault of the caller's.
            if (!isProblem(error, 'invalid_request')) throw error
            throw new Problem(
              'cluster_unavailable',
              `The API server dropped a listing of ${kind.kind}s half way. Try again.`,
            )
          })
        yield* page.items
        after = page.next
      } while (after)
    },

    async list(selection) {
      const items: T[] = []
      for await (const item of self.each(selection)) items.push(item)
      return items
    },

    async version() {
      const call: Call = { method: 'GET', path, query: { limit: '1' }, headers: { accept: METADATA_LIST } }
      return (await client<Stored>(call)).body.metadata.resourceVersion
    },

    async changedSince(resourceVersion) {
      const query = { watch: 'true', resourceVersion, timeoutSeconds: '1' }
      const headers = { accept: METADATA }
      // An API server that no longer remembers that far back says so in an event, or with a status.
      const { ok, message } = await client({ method: 'GET', path, query, headers, plain: true, tolerate: [410, 504] })
      return !ok || message.trim() !== ''
    },

    async update(object, change, subresource) {
      const { name, uid } = object.metadata
      let current: T | undefined = object
      for (let tries = 0; tries < UPDATE_TRIES; tries++) {
        const changed = change(current)
        if (!changed) return current
        const saved = await self.replace(changed, subresource)
        if (saved) return saved
        current = await self.get(name)
        if (current?.metadata.uid !== uid) return undefined
      }
      throw new Problem('cluster_unavailable', `${kind.kind} "${name}" keeps changing. Try again.`)
    },
  }
  return self
}
