import { createReadStream, existsSync } from 'node:fs'
import { mkdtemp, readFile, writeFile } from 'node:fs/promises'
import { createServer } from 'node:https'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createCa, issueCertificate } from '../../../src/runtimes/node/service-ca.ts'
import { findProgram, freePort, startDaemon, waitFor } from '../../lab/index.ts'

export const TINYPROXY = { name: 'tinyproxy', debian: 'tinyproxy-bin' }

/** An HTTPS server with a CA of its own, which lists the paths that it was asked for. */
export async function serveHttps(address: string, handle) {
  const ca = await createCa()
  const port = await freePort()
  const asked: string[] = []
  const server = createServer(await issueCertificate(ca, [address]), (request, response) => {
    asked.push(request.url)
    handle(request, response)
  })
  await new Promise((listening) => server.listen(port, address, listening))
  return {
    url: `https://${address}:${port}`,
    ca: ca.cert,
    asked,
    stop: () => void server.close().closeAllConnections(),
  }
}

export const serveFiles = (address: string, root: string) =>
  serveHttps(address, (request, response) => {
    const file = join(root, decodeURIComponent(request.url))
    if (existsSync(file)) createReadStream(file).pipe(response)
    else response.writeHead(404).end()
  })

/** tinyproxy on the machines' network, with a password. */
export async function startProxy(password: string) {
  const dir = await mkdtemp(join(tmpdir(), 'proxy-'))
  const port = await freePort()
  const [config, log] = [join(dir, 'config'), join(dir, 'log')]
  await writeFile(config, `Listen 192.0.2.1\nPort ${port}\nBasicAuth rack ${password}\nLogLevel Connect\nTimeout 600\n`)
  const daemon = startDaemon(await findProgram(TINYPROXY), ['-d', '-c', config], { log })
  const listens = () =>
    new Promise((done, fail) => {
      const socket = connect(port, '192.0.2.1', () => done(socket.end())).on('error', fail)
    })
  await waitFor('the proxy', listens, { guard: daemon.assertRunning })
  return { url: `http://rack:${password}@192.0.2.1:${port}`, log: () => readFile(log, 'utf8'), stop: daemon.stop }
}
