// A stand-in for the part of Hetzner's API that cluster-autoscaler calls. Each server is a lab machine.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { boot, freePort, loadPodImage, type Machine } from '../../lab/index.ts'

const MAX_USER_DATA = 32 * 1024
const PRICE = { net: '0.01', gross: '0.01' }
const SERVER_TYPE = {
  id: 1,
  name: 'cpx32',
  cores: 4,
  memory: 8,
  disk: 160,
  architecture: 'x86',
  prices: [{ location: 'fsn1', price_hourly: PRICE, price_monthly: PRICE }],
}
const IMAGE = { id: 2, name: 'debian-12', type: 'system', status: 'available', architecture: 'x86' }

const isOne = (thing: { id: number; name: string }, wanted: unknown) =>
  [thing.id, thing.name].some((one) => one === wanted)
const refusal = (code: string, message: string) => ({ error: { code, message, details: null } })
const page = (name: string, items: object[]) => ({
  [name]: items,
  meta: {
    pagination: {
      page: 1,
      per_page: 50,
      previous_page: null,
      next_page: null,
      last_page: 1,
      total_entries: items.length,
    },
  },
})

export async function startHetzner() {
  const token = randomBytes(32).toString('hex')
  const servers = new Map<number, { server: { id: number; name: string; status: string }; machine: Machine }>()
  const actions = []
  let lastId = 1000

  /** The action runs until `work` has ended. */
  function act(command: string, id: number, work: Promise<unknown>) {
    const action = { id: ++lastId, command, status: 'running', progress: 0, resources: [{ id, type: 'server' }] }
    const end = (outcome: object) => Object.assign(action, { progress: 100, finished: new Date(), ...outcome })
    actions.push(Object.assign(action, { started: new Date(), finished: null, error: null }))
    work.then(
      () => end({ status: 'success' }),
      ({ message }) => end({ status: 'error', error: { code: 'action_failed', message } }),
    )
    return action
  }

  const app = new Hono().basePath('/v1')
  app.notFound((c) => c.json(refusal('not_found', `${c.req.path} not found`), 404))
  app.use(async (c, next) =>
    c.req.header('authorization') === `Bearer ${token}`
      ? next()
      : c.json(refusal('unauthorized', 'unable to authenticate'), 401),
  )
  app.get('/server_types', (c) => c.json(page('server_types', [SERVER_TYPE])))
  app.get('/images', (c) => c.json(page('images', c.req.query('name') === IMAGE.name ? [IMAGE] : [])))
  app.get('/actions', (c) =>
    c.json(
      page(
        'actions',
        actions.filter(({ id }) => c.req.queries('id')?.includes(`${id}`)),
      ),
    ),
  )
  app.get('/actions/:id', (c) => {
    const action = actions.find(({ id }) => `${id}` === c.req.param('id'))
    return action ? c.json({ action }) : c.notFound()
  })
  app.get('/servers', (c) =>
    c.json(
      page(
        'servers',
        [...servers.values()].map(({ server }) => server),
      ),
    ),
  )
  app.post('/servers', async (c) => {
    const { name, server_type, image, labels = {}, user_data: userData = '' } = await c.req.json()
    if (!isOne(SERVER_TYPE, server_type) || !isOne(IMAGE, image) || Buffer.byteLength(userData) > MAX_USER_DATA)
      return c.json(refusal('invalid_input', 'invalid server_type, image or user_data'), 422)
    const id = ++lastId
    // On Hetzner, cloud-init's instance id is the server's.
    const files = {
      '/var/lib/cloud/seed/nocloud/meta-data': JSON.stringify({ 'instance-id': `${id}`, 'local-hostname': name }),
    }
    const machine = await boot({ name, userData, files })
    const server = {
      id,
      name,
      status: 'initializing',
      created: new Date(),
      labels,
      server_type: SERVER_TYPE,
      image: IMAGE,
    }
    servers.set(id, { server, machine })
    const started = machine.run('systemctl start containerd').then(async () => {
      await loadPodImage(machine)
      server.status = 'running'
    })
    return c.json({ server, action: act('create_server', id, started), next_actions: [], root_password: null }, 201)
  })
  app.delete('/servers/:id', (c) => {
    const id = Number(c.req.param('id'))
    const found = servers.get(id)
    return servers.delete(id) ? c.json({ action: act('delete_server', id, found.machine.stop()) }) : c.notFound()
  })

  const port = await freePort()
  const listener = serve({ fetch: app.fetch, hostname: '127.0.0.1', port, overrideGlobalObjects: false })
  await once(listener, 'listening')
  return { endpoint: `http://127.0.0.1:${port}/v1`, token, servers, actions, stop: () => void listener.close() }
}
