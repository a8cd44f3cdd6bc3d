// The size of what a lookup reads. test/cluster/inventory has the same index against a real API server.
import { expect, test } from 'vitest'
import { keysOf, likelyNames, updateIndex } from '../../../src/inventory/index-leases.ts'

const ANNOTATION_LIMIT = 256 * 1024

const machine = (n: number, name = `m${n}`) => ({
  metadata: { name },
  spec: {
    grant: `g${n % 5}`,
    serial: `SN${n}`,
    uuid: `4c4c4544-0058-4b10-8032-${String(n).padStart(12, '0')}`,
    macs: [`02${String(n).padStart(10, '0')}`],
  },
})

/** Indexes the entries. `instance` gives a cluster that has seen nothing yet, and counts what it reads. */
async function indexed(entries) {
  const leases = new Map()
  const writes = []
  const put = async (lease) => {
    writes.push(lease.metadata.name)
    return leases.set(lease.metadata.name, { metadata: { uid: 'u', ...lease.metadata } }).get(lease.metadata.name)
  }
  const instance = (sizes = []): any => ({
    shared: (_, read) => read(),
    machines: { version: async () => '1', each: () => entries },
    claims: {
      async get(name) {
        sizes.push(JSON.stringify(leases.get(name) ?? '').length)
        return leases.get(name)
      },
      list: async () => [...leases.values()],
      create: put,
      replace: put,
      delete: async (name) => leases.delete(name),
    },
  })
  expect(await updateIndex(instance())).toEqual([])
  const largest = Math.max(...[...leases.values()].map((lease) => JSON.stringify(lease).length))
  return { instance, writes, largest }
}

test('among five grants of 10,000, a machine costs one small read for each identifier, and a new entry few writes', async () => {
  const entries = Array.from({ length: 50_000 }, (_, n) => machine(n))
  const { instance, writes, largest } = await indexed(entries)
  expect(largest).toBeLessThan(48 * 1024)

  for (const { metadata, spec } of [entries[0], entries[31_337], entries[49_999]]) {
    const sizes = []
    expect(new Set(await likelyNames(instance(sizes), keysOf(spec.grant, spec)))).toEqual(new Set([metadata.name]))
    expect(sizes.length).toBeLessThanOrEqual(4)
  }

  writes.length = 0
  entries.push(machine(50_000))
  await updateIndex(instance())
  expect(writes.length).toBeLessThanOrEqual(4)
}, 120_000)

test('no part outgrows a Lease, with the longest names or with one identifier in every entry', async () => {
  const long = Array.from({ length: 2000 }, (_, n) => machine(n, `m${n}`.padEnd(253, 'x')))
  const alike = long.map(({ metadata }) => ({ ...machine(1), metadata }))
  for (const entries of [long, alike]) expect((await indexed(entries)).largest).toBeLessThan(ANNOTATION_LIMIT / 2)
}, 60_000)
