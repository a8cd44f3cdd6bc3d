import { randomUUID } from 'node:crypto'
import { startMock } from './mock.ts'

export const PROJECT = '6f70656e737461636b20342065766572'
export const NOVA_TOKEN = 'gAAAAAB-token-of-nova'
export const TENANT_TOKEN = 'gAAAAAB-token-of-a-tenant'

// The tenant has named a user of their own after Nova's.
const USERS = { [NOVA_TOKEN]: { id: 'a0a0a0', name: 'nova' }, [TENANT_TOKEN]: { id: 'b1b1b1', name: 'nova' } }

/** Keystone's token validation, on loopback, with a grant's rule for it. */
export async function startKeystone() {
  const mock = await startMock(({ request: { headers }, url, answer }) => {
    const user = USERS[headers['x-subject-token']]
    if (url.pathname !== '/v3/auth/tokens') answer(404)
    else if (!USERS[headers['x-auth-token']]) answer(401)
    else answer(user ? 200 : 404, { token: { user } })
  })
  return Object.assign(mock, { rule: { keystoneUrl: `${mock.url}/v3`, novaUserId: 'a0a0a0', projects: [PROJECT] } })
}

/** What Nova posts for an instance. */
export const novaRequest = (changes = {}) => ({
  'project-id': PROJECT,
  'instance-id': randomUUID(),
  'image-id': randomUUID(),
  'user-data': null,
  hostname: 'w1',
  metadata: {},
  'boot-roles': 'member',
  ...changes,
})
