import { expect } from 'vitest'
import { succeeded } from '../../lab/index.ts'

const isWrite = (call: string) => !/^GET |dryRun=All|\/(token|subjectaccess)reviews/.test(call)

/** An answer without the fields that differ between a dry run and its action by design. */
const comparable = (answer) =>
  JSON.parse(
    JSON.stringify(answer, (key, value) =>
      ['dryRun', 'tokensValidUntil', 'frozen'].includes(key) ? undefined : value,
    ),
  )

/** Makes an admin's call as a dry run, and checks that it wrote nothing. */
export async function preview(rig, path: string, body = {}) {
  const service = rig.instance()
  const plan = await succeeded(service.admin('POST', path, { ...body, dryRun: true }))
  expect(service.calls.filter(isWrite), `the writes of a dry run of ${path}`).toEqual([])
  return plan
}

export const expectAsPreviewed = (result, plan) => expect(comparable(result)).toEqual(comparable(plan))

/** Previews an admin's call, makes it, and checks that the two answers agree. */
export async function previewThenAct(rig, path: string, body = {}) {
  const plan = await preview(rig, path, body)
  const result = await succeeded(rig.service.admin('POST', path, body))
  expectAsPreviewed(result, plan)
  return result
}
