// If one of these fails, add the new object to SAVED or LEFT_OUT in src/backup/contents.ts.
import { expect, test } from 'vitest'
import { manifestsFor } from '../../../src/install/manifests.ts'
import * as NAMES from '../../../src/model/names.ts'
import { fateOf } from './fate.ts'

const manifests: any[] = manifestsFor({ settings: {} })
const undecided = (objects: string[][]) => objects.filter(([kind, name]) => fateOf(kind, name) === 'undecided')

test('an object that the backup knows nothing of is noticed', () => {
  const objects = [
    ['Secret', 'kubejoin-new'],
    ['JoinPool', 'any'],
  ]
  expect(undecided(objects)).toEqual(objects)
})

test("a backup saves each of kubejoin's own kinds", () => {
  const kinds = manifests.filter(({ kind }) => kind === 'CustomResourceDefinition').map(({ spec }) => spec.names.kind)
  expect(kinds).toContain('JoinGrant')
  expect(kinds.filter((kind) => fateOf(kind, 'any') !== 'saved')).toEqual([])
})

test('a backup saves or leaves out each object that has a fixed name', () => {
  const suffixes = { _SECRET: 'Secret', _CONFIG_MAP: 'ConfigMap', _LEASE: 'Lease' }
  const named = Object.entries(suffixes).flatMap(([suffix, kind]) =>
    Object.entries(NAMES).flatMap(([constant, name]) => (constant.endsWith(suffix) ? [[kind, String(name)]] : [])),
  )
  const kinds = { secrets: 'Secret', configmaps: 'ConfigMap', leases: 'Lease' }
  const writable = manifests
    .filter(({ kind, metadata }) => kind === 'Role' && metadata.namespace === NAMES.NAMESPACE)
    .flatMap(({ rules }) => rules)
    .filter(({ verbs, resources }) => kinds[resources[0]] && (verbs.includes('update') || verbs.includes('patch')))
    .flatMap(({ resources, resourceNames = [] }) => resourceNames.map((name) => [kinds[resources[0]], name]))
  expect(named).toContainEqual(['Secret', 'kubejoin-ca'])
  expect(writable).toContainEqual(['Lease', 'inventory'])
  expect(undecided([...named, ...writable])).toEqual([])
})
